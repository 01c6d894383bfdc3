//! What a line looks like, whichever program wrote it. No particular error is known here.

mod alarm;

pub use alarm::{Alarm, alarm, is_bare_mark};

use super::Line;

/// Those that a script runs between its programs, and that sign their messages.
const EVERYDAY_COMMANDS: [&str; 9] =
    ["python", "cp", "mv", "rm", "cat", "ls", "mkdir", "tar", "gzip"];
const CODE_STARTS: &[&str] = &[
    "raise ",
    "except ",
    "assert ",
    "throw ",
    "print(",
    "printf(",
    "fprintf(",
    "stop(",
    "cat(",
    "echo ",
    "printf ",
    "grep ",
    "logger.",
    "logging.",
    "warnings.warn(",
    "if [",
    "if (",
    "if grep",
    "if \"",
    "if '",
    "---> ",
    "❱ ",
];
const ADVICE: &[&str] = &[
    "if you see",
    "if you get",
    "if you encounter",
    "if you run into",
    "if you hit",
    "if you are seeing",
    "if you are getting",
    "if you experience",
    "if you receive",
    "if it fails with",
    "if this fails with",
    "if the job fails with",
    "in case of",
    "in case you",
    "to avoid",
    "to prevent",
    "may cause",
    "can cause",
    "might cause",
    "could cause",
    "may lead to",
    "can lead to",
    "may result in",
    "you may see",
    "you may get",
    "you might see",
    "should you see",
    "you can ignore",
    "workaround for",
];
const WARNINGS: &[&str] = &[
    "WARN",
    "arning:",
    "arning]",
    "Warning ",
    "[W",
    ": W ",
    "etrying",
    "ill retry",
    "(ignored)",
    ": I ",
];
const CHATTER_LEVELS: &[&str] = &["INFO", "DEBUG", "NOTICE"];

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1)
}

/// The command on a line of a `set -x` trace.
pub fn traced_command(line: &Line) -> Option<&str> {
    line.text.strip_prefix('+')?.trim_start_matches('+').strip_prefix(' ')
}

/// Whether `line` is neither a message nor a program's output: a stack, a trace or a rule.
pub fn is_debris(line: &Line) -> bool {
    !line.text.contains(char::is_alphanumeric)
        || is_echo(line)
        || is_stack_line(line)
        || alarm::tells_of_failure(line)
}

/// Whether `line` goes on with a sentence that `above` broke off at the margin.
pub fn is_wrapped(above: &Line, line: &Line) -> bool {
    const MARGINS: std::ops::RangeInclusive<usize> = 60..=80;
    line.number == above.number + 1
        && MARGINS.contains(&above.text.len())
        && !is_signed(above)
        && above.text.ends_with(|c: char| c.is_lowercase() || c == ',')
        && line.text.starts_with(char::is_lowercase)
        && !is_signed(line)
}

/// `Label: value` or `Label=value`.
pub fn is_field(line: &Line) -> bool {
    const LABEL_WORDS: usize = 5;
    let label = line.text.split_once([':', '=']).map(|(label, _)| label.trim_end());
    label.is_some_and(|it| {
        it.starts_with(char::is_alphabetic) && it.split(' ').count() <= LABEL_WORDS
    })
}

/// It has the form `program: …`, with which programs give up.
pub fn is_signed(line: &Line) -> bool {
    line.text.split_once(": ").is_some_and(|(program, _)| !program.contains(' '))
}

/// Signed as a command would be, and a sentence rather than a value.
pub fn is_signed_prose(line: &Line) -> bool {
    is_signed(line)
        && !line.text.starts_with(char::is_uppercase)
        && !is_warning(line.whole())
        && words(&line.text).count() > 2
        && line.text.split_once(": ").is_some_and(|(_, rest)| rest.starts_with(char::is_alphabetic))
}

/// Source code or a `set -x` trace, which may quote an error without one having happened.
pub fn is_echo(line: &Line) -> bool {
    let text = &*line.text;
    let is_listing =
        text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" | ") && line.indent > 0;
    line.in_stack
        || traced_command(line).is_some()
        || is_listing
        || CODE_STARTS.iter().any(|start| text.starts_with(start))
}

/// Whether the words before a message make it a quotation.
pub fn is_advice(before: &str) -> bool {
    has_any(&before.to_ascii_lowercase(), ADVICE)
}

/// `W0302 10:00:12`, or `[W302 10:00:12` after any rank.
fn has_glog_level(text: &str, levels: &[char]) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    let date = first_word.rsplit(['[', ':']).next().and_then(|word| word.strip_prefix(levels));
    date.is_some_and(|date| {
        (3..=8).contains(&date.len()) && date.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// Whether the program marked `text` as less than an error.
pub fn is_warning(text: &str) -> bool {
    has_any(text, WARNINGS)
        || CHATTER_LEVELS.iter().any(|level| has_level(text, level))
        || has_glog_level(text, &['W', 'I'])
}

/// `INFO`, but not a variable such as `INFO(2)`, `INFO = 3` or `NCCL_DEBUG=INFO`.
fn has_level(text: &str, level: &str) -> bool {
    text.match_indices(level).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + level.len()..]);
        let is_array = after.strip_prefix('(').is_some_and(|it| it.starts_with(char::is_numeric));
        !before.ends_with("DEBUG=")
            && !before.ends_with('_')
            && !after.starts_with(char::is_uppercase)
            && !is_array
            && !after.trim_start().starts_with("= ")
    })
}

/// Too long for a message, even one with several paths.
pub fn is_data(line: &str) -> bool {
    const LONGEST_MESSAGE: usize = 1000;
    line.len() > LONGEST_MESSAGE
}

/// A line of a traceback that a library logged as a warning. Wrappers put other levels before
/// whatever their child prints.
pub fn is_logged_as_warning(line: &Line) -> bool {
    has_glog_level(line.whole(), &['W'])
}

/// Whether line `at` is the body of a warning whose heading stands alone above it, as in R.
pub fn continues_warning(lines: &[Line], at: usize) -> bool {
    const MAX_BODY_LINES: usize = 12;
    let is_body = |line: &Line| {
        line.indent > 0 || (line.text.starts_with("In ") && !line.text.contains("Warning "))
    };
    let heading = lines[..at].iter().rev().take(MAX_BODY_LINES).find(|line| !is_body(line));
    is_body(&lines[at])
        && heading.is_some_and(|line| line.text.ends_with(':') && line.text.contains("Warning "))
}

/// A warning of Python's own, after which the program always goes on.
pub fn is_python_warning(text: &str) -> bool {
    text.find("Warning: ")
        .is_some_and(|at| text[..at].ends_with(char::is_alphabetic) && text[..at].contains(": "))
}

/// The first line of a program's help text.
pub fn starts_help(line: &Line) -> bool {
    line.text.get(.."usage:".len()).is_some_and(|start| start.eq_ignore_ascii_case("usage:"))
}

/// Whether `line` could go on a help text: an option, a heading, or something indented.
pub fn continues_help(line: &Line) -> bool {
    line.indent > 0 || line.text.starts_with(['-', '[', '<']) || line.text.ends_with(':')
}

pub fn is_stack_line(line: &Line) -> bool {
    let text = &*line.text;
    let is_numbered =
        text.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_counted = line.whole().starts_with('[')
        && line.whole()[1..].trim_start().starts_with(|c: char| c.is_ascii_digit())
        && text.contains('(');
    // `init.cc:97 -> 3`: an error code on its way up through the callers.
    let is_returned = text.split_once(" -> ").is_some_and(|(place, code)| {
        place.contains(".cc:") && code.starts_with(|c: char| c.is_ascii_digit())
    });
    line.in_stack
        || is_returned
        || is_numbered
        || is_counted
        || ["at ", "@ ", "frame #", "Stacktrace", "Backtrace", "stack backtrace", "... ", "Calls: "]
            .iter()
            .any(|start| text.starts_with(start))
        || text.contains("0x") && has_any(text, &[".so", "+0x", "[0x"])
        || text.ends_with("Unknown Unknown")
}

/// `job.sh: line 7: …`
pub fn is_from_shell(line: &Line) -> bool {
    line.text.split_once(": line ").is_some_and(|(script, _)| !script.contains(' '))
}

/// Whether `line` is from Slurm, the shell or the script's next command, and so no part of the
/// message above it.
pub fn is_from_outside(line: &Line) -> bool {
    let signer = line.text.split_once(": ").filter(|_| line.indent == 0).map(|it| it.0);
    let program = signer.and_then(|it| it.rsplit('/').next());
    let program = program.map(|it| it.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    has_any(line.whole(), &["slurmstepd", "error: *** ", "] error: ", "slurm_script: line "])
        || program.is_some_and(|it| EVERYDAY_COMMANDS.contains(&it))
}

/// `text` with its numbers masked, so that repeats across ranks and runs compare equal.
pub fn shape(text: &str) -> String {
    masked(text, '0')
}

/// Only the letters of `text`, which all the lines that one statement prints have in common.
pub fn wording(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect()
}

/// The same as [`shape`], but `0 errors` stays apart from `3 errors`.
pub fn shape_but_zeros(text: &str) -> String {
    masked(text, '1')
}

/// Masks each number that starts with `least` or a greater digit.
fn masked(text: &str, least: char) -> String {
    let mut shape = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '0'..='9' if shape.ends_with('#') => {}
            '0'..='9' if c >= least => shape.push('#'),
            _ => shape.push(c),
        }
    }
    shape
}
