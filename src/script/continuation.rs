//! Long commands whose lines the shell does not join as their author meant.

use std::ops::Range;

use tree_sitter::Tree;

use super::shell::{self, Command};
use crate::facts::script::{Break, Continuation, Spot};

/// Inside these, a line break or a backslash has rules of its own.
const LITERALS: [&str; 8] = [
    "string",
    "raw_string",
    "ansi_c_string",
    "heredoc_body",
    "array",
    "test_command",
    "arithmetic_expansion",
    "comment",
];

/// The shell's own words. A line that starts with one is hardly ever a list of arguments.
const OPENERS: [&str; 10] =
    ["echo", "printf", "cd", "exit", "wait", "export", "source", "if", "fi", "done"];

struct Line<'a> {
    indent: usize,
    /// Without its indentation, backslash and comment, and where that stands in the script.
    code: &'a str,
    span: Range<usize>,
    comment: Option<&'a str>,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Plain,
    Backslash,
    /// A space or a comment follows the backslash.
    Spoilt,
    /// The same, straight after a word. That may be meant, as in `cut -d\ `.
    EscapedSpace,
}

pub fn broken(tree: &Tree, text: &str, commands: &[Command]) -> Vec<Continuation> {
    let mut start = 0;
    let read = |whole: &str| {
        let span = start..start + whole.trim_end_matches(['\r', '\n']).len();
        start += whole.len();
        Line::read(tree, text, span)
    };
    let is_lone_backslash = |line: &Line| line.code.is_empty() && line.end == End::Backslash;
    let lines = text.split_inclusive('\n').map(read);
    let lines: Vec<Line> = lines.filter(|line| !is_lone_backslash(line)).collect();
    let mut found = Vec::new();
    let mut opening = None;
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.code.is_empty()) {
        let first = *opening.get_or_insert(line);
        let rest = &lines[at + 1..];
        let skipped = rest.iter().take_while(|it| it.code.is_empty()).count();
        let gap = Gap { first, line, skipped: &rest[..skipped], next: rest.get(skipped) };
        let fault = gap.fault(commands).filter(|_| !is_literal(tree, line.span.end));
        found.extend(fault.map(|fault| gap.describe(fault, text)));
        let is_last = match fault {
            Some(fault) => fault.is_on_last_line(),
            None => line.end != End::Backslash || skipped > 0,
        };
        if is_last {
            opening = None;
        }
    }
    found
}

/// Whether the gap before byte `at` lies inside a string or the like.
fn is_literal(tree: &Tree, at: usize) -> bool {
    let node = tree.root_node().descendant_for_byte_range(at.saturating_sub(1), at + 1);
    std::iter::successors(node, |it| it.parent()).any(|it| LITERALS.contains(&it.kind()))
}

impl<'a> Line<'a> {
    fn read(tree: &Tree, text: &'a str, span: Range<usize>) -> Line<'a> {
        let whole = &text[span.clone()];
        let indent = whole.len() - whole.trim_start().len();
        // After a backslash the grammar, like the shell, sees no comment where its author does.
        let opens_comment = |&at: &usize| {
            at == indent
                || whole[..at].ends_with(' ') && whole[..at].trim_end().ends_with('\\')
                || shell::is_comment(tree, span.start + at)
        };
        let hash = whole.match_indices('#').map(|(at, _)| at).find(opens_comment);
        let before = whole[indent..hash.unwrap_or(whole.len())].trim_end();
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        let (code, end) = match before.strip_suffix('\\').filter(|_| backslashes % 2 == 1) {
            Some(code) if indent + before.len() == whole.len() => (code, End::Backslash),
            Some(code) if code.ends_with([' ', '\t']) => (code, End::Spoilt),
            Some(code) => (code, End::EscapedSpace),
            None => (before, End::Plain),
        };
        let (start, code) = (span.start + indent, code.trim_end());
        let comment = hash.map(|at| whole[at..].trim_end_matches([' ', '\t', '\\']));
        Line { indent, code, span: start..start + code.len(), comment, end }
    }

    fn first_word(&self) -> &str {
        self.code.split_whitespace().next().unwrap_or_default()
    }

    fn last_word(&self) -> &str {
        self.code.split_whitespace().next_back().unwrap_or_default()
    }

    fn expects_command(&self) -> bool {
        self.code.ends_with([';', '&', '|', '(', '{', '`'])
            || ["then", "do", "else"].contains(&self.last_word())
    }

    /// No command starts so: with an option, a pipe, or a setting such as `model.size=3`.
    fn cannot_start_command(&self) -> bool {
        let word = self.first_word();
        let is_case_pattern = self.code.split(['(', ';']).next().is_some_and(|it| it.contains(')'));
        let is_key = |key: &str| {
            let name = key.trim_start_matches('+');
            (name.contains('.') || name != key)
                && name.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
        };
        !is_case_pattern
            && (word.starts_with(['-', '|'])
                || word == "&&"
                || word.split_once('=').is_some_and(|(key, _)| is_key(key)))
    }

    /// It starts with a file's name, a setting or a redirection.
    fn may_be_arguments(&self) -> bool {
        let word = self.first_word();
        let is_program = word == "." || word.starts_with("./") || word.ends_with(".sh");
        let is_lone_variable = word == self.code && word.contains('$');
        !is_program && (word.contains(['.', '=', '>', '<']) || is_lone_variable)
    }
}

/// What lies between two lines of code.
struct Gap<'a> {
    /// The line on which the command starts.
    first: &'a Line<'a>,
    line: &'a Line<'a>,
    skipped: &'a [Line<'a>],
    next: Option<&'a Line<'a>>,
}

impl Gap<'_> {
    fn fault(&self, commands: &[Command]) -> Option<Break> {
        let Gap { first, line, skipped, .. } = *self;
        let Some(next) = self.next else {
            return (line.end == End::Spoilt).then_some(Break::Dangling);
        };
        let is_aligned = next.indent > first.indent
            && (next.indent == line.indent || std::ptr::eq(first, line) && line.end != End::Plain);
        let goes_on = next.cannot_start_command() || is_aligned;
        let is_new_statement = next.indent <= first.indent
            && OPENERS.contains(&next.first_word())
            && !line.expects_command();
        // Any other comment may be the first line of a command that was switched off.
        let skips_only_options = skipped.iter().all(|it| {
            it.comment.is_some_and(|it| it.trim_start_matches(['#', ' ', '\t']).starts_with('-'))
        });
        let ends_command = || {
            let reaches =
                |it: &Command| it.span.start < line.span.end && line.span.start < it.span.end;
            !line.expects_command() && commands.iter().any(|it| !it.words.is_empty() && reaches(it))
        };
        match line.end {
            End::Spoilt if is_new_statement => Some(Break::Dangling),
            End::Spoilt if goes_on || skipped.is_empty() && next.indent >= line.indent => {
                Some(Break::AfterBackslash)
            }
            End::Spoilt => Some(Break::Dangling),
            End::EscapedSpace => goes_on.then_some(Break::AfterBackslash),
            End::Backslash if skipped.is_empty() => {
                (is_new_statement && line.indent > next.indent).then_some(Break::Overrun)
            }
            // The shell looks past blank lines and comments for the rest of a pipeline or list.
            End::Backslash if line.expects_command() => None,
            End::Backslash => goes_on.then_some(Break::Interrupted),
            End::Plain if !skips_only_options || !goes_on || !ends_command() => None,
            End::Plain if next.cannot_start_command() => Some(Break::NoBackslash),
            End::Plain => next.may_be_arguments().then_some(Break::MaybeNoBackslash),
        }
    }

    fn describe(&self, fault: Break, text: &str) -> Continuation {
        let from = self.line.span.end;
        let rest_of_line = text[from..].find(['\r', '\n']).map_or(text.len(), |at| from + at);
        let next = self.next.filter(|_| !fault.is_on_last_line());
        let skipped = if next.is_some() { self.skipped } else { &[] };
        let comments: Vec<&str> =
            std::iter::once(self.line).chain(skipped).filter_map(|it| it.comment).collect();
        let (to, mended) = match next {
            Some(next) => (next.span.start - next.indent, " \\\n"),
            None => (rest_of_line, ""),
        };
        // The last word is there to be pointed at.
        let word = self.line.last_word();
        Continuation {
            fault,
            mended: format!("{word}{mended}"),
            comments: (!comments.is_empty()).then(|| comments.join("\n")),
            spot: Spot {
                span: from - word.len()..to,
                statement: self.first.span.start..next.map_or(to, |it| it.span.end),
            },
        }
    }
}
