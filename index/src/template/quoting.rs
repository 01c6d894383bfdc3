//! Keeps a template's values inert. They are marked while the template runs, because only the
//! finished Markdown shows whether each stands in prose or in a command.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const OPEN: char = '\u{e001}';
const CLOSE: char = '\u{e002}';
/// A backtick in a value, which must not end a code span.
const TICK: char = '\u{e003}';
/// Stands before the placeholder of an unknown value.
const BLANK: char = '\u{e004}';
const SHELLS: [&str; 6] = ["", "sh", "bash", "shell", "console", RUN];
/// The language of a block whose commands are the fix itself.
const RUN: &str = "sh run";

/// What a template's result is read as, which decides how its values are quoted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Markdown,
    Plain,
    Shell,
}

#[derive(Debug, Clone, Default)]
pub struct Filled {
    pub text: String,
    /// The lines of its `sh run` blocks; none if a value in any of them is unknown.
    pub commands: Vec<String>,
    /// Whether a value was unknown, and printed as a placeholder.
    pub has_blanks: bool,
}

pub(super) fn blank(placeholder: &str) -> String {
    format!("{BLANK}{placeholder}")
}

pub(super) fn mark(value: &str) -> String {
    let tame = |c: char| match c {
        '`' => TICK,
        '\u{e000}'..=BLANK => ' ',
        _ if c.is_control() => ' ',
        _ => c,
    };
    std::iter::once(OPEN).chain(value.chars().map(tame)).chain([CLOSE]).collect()
}

#[derive(Clone, Copy)]
enum Place {
    Prose,
    Verbatim,
    Command { start: usize },
}

pub(super) fn resolve_marks(marked: &str, language: Language) -> Filled {
    let places = match language {
        _ if !marked.contains(OPEN) => Vec::new(),
        Language::Markdown => code_places(marked),
        Language::Plain => vec![(0..marked.len(), Place::Verbatim)],
        Language::Shell => vec![(0..marked.len(), Place::Command { start: 0 })],
    };
    let quoted = quote_values(marked, &places);
    let fence = format!("```{RUN}\n");
    let blocks = quoted.split(&fence).skip(1).filter_map(|rest| rest.split("```").next());
    let lines = blocks.flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty());
    let commands: Vec<String> = lines.map(str::to_owned).collect();
    Filled {
        commands: if commands.iter().any(|it| it.contains(BLANK)) { Vec::new() } else { commands },
        has_blanks: quoted.contains(BLANK),
        text: quoted.replace(BLANK, "").replace(&fence, "```sh\n"),
    }
}

fn quote_values(markdown: &str, places: &[(Range<usize>, Place)]) -> String {
    let mut resolved = String::with_capacity(markdown.len());
    let mut done = 0;
    while let Some(open) = markdown[done..].find(OPEN).map(|at| done + at) {
        let Some(close) = markdown[open..].find(CLOSE).map(|at| open + at) else { break };
        let value = markdown[open + OPEN.len_utf8()..close].replace(TICK, "'");
        resolved.push_str(&markdown[done..open]);
        match places
            .iter()
            .find(|(range, _)| range.contains(&open))
            .map_or(Place::Prose, |found| found.1)
        {
            Place::Prose => resolved.push_str(&escape_markdown(&value)),
            Place::Verbatim => resolved.push_str(&value),
            Place::Command { start } => {
                resolved.push_str(&quote_within(&markdown[start..open], &value))
            }
        }
        done = close + CLOSE.len_utf8();
    }
    resolved.push_str(&markdown[done..]);
    resolved.replace([OPEN, CLOSE, TICK], "")
}

fn code_places(markdown: &str) -> Vec<(Range<usize>, Place)> {
    let place = |(event, range): (Event, Range<usize>)| {
        let is_command = match event {
            // A span that is one word, or starts with its value, shows that value.
            Event::Code(code) => {
                !code.starts_with(OPEN) && code.split(OPEN).next()?.contains([' ', '='])
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                SHELLS.contains(&&*language)
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => true,
            _ => return None,
        };
        let start = range.start;
        Some((range, if is_command { Place::Command { start } } else { Place::Verbatim }))
    };
    Parser::new(markdown).into_offset_iter().filter_map(place).collect()
}

/// Quotes `value` to follow `before`, stepping out of any quotes that are open there.
fn quote_within(before: &str, value: &str) -> String {
    let Cow::Owned(quoted) = shell_quote(value) else { return value.to_owned() };
    let mut open = None;
    let mut in_value = false;
    for c in before.rsplit('\n').next().unwrap_or_default().chars() {
        match c {
            OPEN | CLOSE => in_value = c == OPEN,
            '\'' | '"' if !in_value && open.is_none() => open = Some(c),
            _ if !in_value && open == Some(c) => open = None,
            _ => {}
        }
    }
    match open {
        None => quoted,
        Some(_) if !value.contains(['\'', '"', '$', '\\', '!']) => value.to_owned(),
        Some(quote) => format!("{quote}{quoted}{quote}"),
    }
}

/// One shell word. Unlike shlex, it leaves `=`, `%`, `,` and the like bare, as people write them.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+=%@:,./".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// A Markdown code block that `text` cannot end.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

/// Text that Markdown shows as it is.
pub fn escape_markdown(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let in_word = |at: usize| {
        at > 0
            && chars[at - 1].is_alphanumeric()
            && chars.get(at + 1).is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::with_capacity(text.len());
    for (at, &c) in chars.iter().enumerate() {
        if r"\`*[]<>&|~".contains(c) || (c == '_' && !in_word(at)) || (c == '#' && at == 0) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
