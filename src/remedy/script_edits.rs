//! A variant's changes to the commands of a script, as places in its text.

use std::ops::Range;

use slurmdoc_index::template::{self, Language, Scope};
use slurmdoc_index::{Position, ScriptEdit, Variant};

use crate::script::rewrite::{Patch, Replacement, occurrences, within_quotes};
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
        Position::WholeScript(new) => {
            // Slurm's copy of the script may end in one line break more.
            patch.replace(0..text.trim_end().len(), new.value(scope)?.to_string().trim_end())
        }
        Position::WholeLine => patch.replace_line(line?, &new),
        Position::Before => patch.insert_before(on_line().next()?.place.statement.0, &new),
        Position::After => patch.insert_after(on_line().next_back()?.place.statement.1, &new),
        Position::Replacing(old) => {
            let old = old.value(scope)?.to_string();
            // A command may be continued over several lines, and a redirection stands outside it.
            let spans = on_line().map(|it| it.span.clone()).chain(line.clone());
            let within = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
            let within = if line.is_some() { within } else { 0..text.len() };
            let places =
                occurrences(text, within, &old, |c| c.is_alphanumeric() || "_-.".contains(c));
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
