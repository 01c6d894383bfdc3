//! A variant's changes to the commands of a script, as places in its text.

use std::ops::Range;

use slurmdoc_index::template::{self, Language, Scope};
use slurmdoc_index::{Position, ScriptEdit, Variant};

use crate::script::rewrite::{Patch, Replacement};
use crate::script::{Command, Submission, Variables};

/// `None` unless every one of the variant's changes has its values and its place.
pub(super) fn place(
    variant: &Variant,
    scope: &Scope,
    script: Option<&Submission>,
) -> Option<Vec<Replacement>> {
    if variant.script.is_empty() {
        return Some(Vec::new());
    }
    let script = &script?.script;
    let commands = script.commands(Variables::new());
    let mut patch = Patch::new(script);
    for edit in &variant.script {
        let scopes = match &edit.each {
            Some(list) => {
                let items = list.value(scope)?.try_iter().ok()?;
                items.map(|item| scope.clone().with(ScriptEdit::ITEM, &item)).collect()
            }
            None => vec![scope.clone()],
        };
        for scope in &scopes {
            add(edit, scope, &script.text, &commands, &mut patch)?;
        }
    }
    Some(patch.into_replacements())
}

fn add(
    edit: &ScriptEdit,
    scope: &Scope,
    text: &str,
    commands: &[Command],
    patch: &mut Patch,
) -> Option<()> {
    let new =
        template::fill(&edit.text, scope, Language::Shell).ok().filter(|it| !it.has_blanks)?.text;
    let line = match &edit.line {
        Some(line) => Some(line_span(text, line.value(scope)?.as_usize()?)?),
        None => None,
    };
    let is_on_line = |it: &&Command| {
        line.as_ref().is_none_or(|line| it.span.start <= line.end && line.start < it.span.end)
    };
    let on_line = || commands.iter().filter(is_on_line);
    match &edit.position {
        Position::WholeLine => patch.replace_line(line?, &new),
        Position::Before => patch.insert_before(on_line().next()?.place.statement.0, &new),
        Position::After => patch.insert_after(on_line().next_back()?.place.statement.1, &new),
        Position::Replacing(old) => {
            let old = old.value(scope)?.to_string();
            // A command may be continued over several lines, and a redirection stands outside it.
            let spans = on_line().map(|it| it.span.clone()).chain(line.clone());
            let within = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
            let within = if line.is_some() { within } else { 0..text.len() };
            let places = occurrences(text, within, &old);
            places.first()?;
            for at in places {
                patch.replace(at..at + old.len(), &within_quotes(&text[..at], &new));
            }
        }
    }
    Some(())
}

/// Of line `number`, without its line break.
fn line_span(text: &str, number: usize) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.by_ref().take(number.checked_sub(1)?).map(str::len).sum();
    Some(start..start + lines.next()?.trim_end_matches(['\r', '\n']).len())
}

/// Where `old` stands outside comments, and is no mere part of a longer name.
fn occurrences(text: &str, within: Range<usize>, old: &str) -> Vec<usize> {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let is_whole = |&at: &usize| {
        let (before, after) = (&text[..at], &text[at + old.len()..]);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_comment = line.trim_start().starts_with('#') || line.contains(" #");
        !(is_comment
            || before.ends_with(is_name) && old.starts_with(is_name)
            || after.starts_with(is_name) && old.ends_with(is_name))
    };
    let found = text[within.clone()].match_indices(old).map(|(at, _)| within.start + at);
    found.filter(|_| !old.is_empty()).filter(is_whole).collect()
}

/// `new`, which was written for outside any quotes, so that it means the same after `before`.
fn within_quotes(before: &str, new: &str) -> String {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let open = line.chars().fold(None, |open, c| match open {
        None if c == '"' || c == '\'' => Some(c),
        Some(quote) if c == quote => None,
        _ => open,
    });
    // `~` means the home only at the start of an unquoted word or value.
    let starts_word = open.is_none() && (line.is_empty() || line.ends_with([' ', '\t']));
    let new = match new.strip_prefix("~/") {
        Some(rest) if !starts_word => format!("$HOME/{rest}"),
        _ => new.to_owned(),
    };
    match open {
        Some(quote) if new.contains(['\'', '"']) || quote == '\'' && new.contains('$') => {
            format!("{quote}{new}{quote}")
        }
        _ => new,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_outside_comments_are_found() {
        let text = "# ml\nconda activate ml # ml\ncat html ml.txt envs/ml/bin\n";
        assert_eq!(occurrences(text, 0..text.len(), "ml"), [20, 49]);
    }

    #[test]
    fn new_text_keeps_its_meaning_inside_quotes() {
        assert_eq!(within_quotes("source ", "~/v/bin"), "~/v/bin");
        assert_eq!(within_quotes("source \"", "~/v/bin"), "$HOME/v/bin");
        assert_eq!(within_quotes("run --in=", "~/v"), "$HOME/v");
        assert_eq!(within_quotes("cat \"$D/", "'a b'"), "\"'a b'\"");
    }
}
