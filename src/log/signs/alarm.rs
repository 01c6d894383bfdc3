//! Whether an unknown line tells of a failure.

use super::{ADVICE, has_any, has_glog_level, is_echo, is_stack_line, is_warning};
use crate::log::Line;

const FAILURE_MARKS: &[&str] =
    &["error", "fatal", "exception", "critical", "abort", "aborting", "aborted", "panic"];
const FAILURE_PHRASES: &[&str] = &[
    "failed",
    "failure",
    "cannot ",
    "can't ",
    "could not",
    "couldn't",
    "unable to",
    "not found",
    "does not exist",
    "invalid ",
    "denied",
    "refused",
    "illegal ",
    "unexpected ",
    "unrecognized ",
    "unrecognised ",
    "already exists",
    "not supported",
    "unsupported",
    "exceeded",
    "crashed",
    "abnormal",
    "not allowed",
    "no such ",
    "terminating",
    "because of error",
    "due to error",
];
/// After "error", these tell of an event.
const OCCASIONS: &[&str] =
    &[" during ", " while ", " when ", " occurred", " on line ", " at line "];
/// Further into a line, they are more often part of some text that the job is working on.
const WORDS_TO_EVENT: usize = 8;
/// After "error", these make a technical term.
const TERMS: &[&str] = &["handling:", "rate", "estimate", "norm:", "correct", "bound", "tolerance"];
const ALL_CLEAR: &[&str] = &[
    "no error",
    "without error",
    " 0 error",
    " 0 fail",
    "no fail",
    "% fail",
    "error: none",
    "error=none",
    "error: null",
    "non-fatal",
    "nonfatal",
    "ignor",
    "falling back",
    "fall back",
    "fallback",
    "skipping",
    "continuing",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alarm {
    None,
    /// It says that something could not be done.
    Worded,
    /// It calls itself an error.
    Marked,
}

pub fn alarm(line: &Line) -> Alarm {
    let whole = line.whole();
    let lower = format!(" {}", whole.to_ascii_lowercase());
    let is_marked = FAILURE_MARKS
        .iter()
        .filter(|mark| lower.contains(*mark))
        .any(|mark| lower.match_indices(mark).any(|(at, _)| is_marker(line, at - 1, mark.len())));
    let alarm = match is_marked {
        true => Alarm::Marked,
        false if is_worded(&lower) || has_glog_level(whole, &['E', 'F']) => Alarm::Worded,
        false => return Alarm::None,
    };
    if is_echo(line)
        || is_stack_line(line)
        || is_warning(whole)
        || is_compilers_note(whole)
        || has_any(&lower, ALL_CLEAR)
        || has_any(&lower, ADVICE)
    {
        Alarm::None
    } else {
        alarm
    }
}

/// `a.c:50:11: note: …` only adds to the message above it.
fn is_compilers_note(text: &str) -> bool {
    text.split_once(": note: ").is_some_and(|(place, _)| place.ends_with(char::is_numeric))
}

/// `ERROR!`, with nothing to say what the error is.
pub fn is_bare_mark(line: &Line) -> bool {
    let is_mark = |word: &str| FAILURE_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(word));
    super::words(&line.text).next().is_some() && super::words(&line.text).all(is_mark)
}

/// Python's warnings start with their file, and `failures = 4` is a statistic.
fn is_worded(lower: &str) -> bool {
    let is_counter = |after: &str| {
        let value = after.trim_start_matches('s').trim_start().strip_prefix([':', '=']);
        value
            .and_then(|value| value.split([' ', ',']).find(|word| !word.is_empty()))
            .is_some_and(|value| value.parse::<f64>().is_ok())
    };
    // `contains` is many times quicker than `split`, and nearly always says no.
    let says = |phrase: &&str| {
        lower.contains(phrase) && lower.split(phrase).skip(1).any(|after| !is_counter(after))
    };
    let counts_none =
        lower.strip_suffix(" 0").is_some_and(|it| it.trim_end().ends_with([':', '=']));
    FAILURE_PHRASES.iter().any(says) && !lower.contains(".py:") && !counts_none
}

/// Whether a word such as "error" at `start` labels the line, and is no measurement or file name.
fn is_marker(line: &Line, start: usize, length: usize) -> bool {
    let whole = line.whole();
    let (before, word, after) =
        (&whole[..start], &whole[start..start + length], &whole[start + length..]);
    let is_joined = before.ends_with(['-', '_', '/', '.']) && !before.ends_with("--")
        || after.starts_with(|c: char| c.is_alphanumeric() || "_/=".contains(c));
    let value =
        after.trim_start_matches([':', ' ', '=']).split([' ', ',']).next().unwrap_or_default();
    let is_measured = value
        .trim_end_matches(|c: char| c == '%' || c.is_alphabetic())
        .parse::<f64>()
        .is_ok_and(|number| number == 0.0 || value.contains('.'));
    let is_file = value.contains('/') && after.ends_with(value);
    let is_first = !before.contains(char::is_alphabetic)
        || line.text.starts_with(&whole[start..])
        || (before.ends_with(": ")
            && word.starts_with(char::is_uppercase)
            && !after.trim().is_empty());
    let ends_class_name = before.ends_with(char::is_lowercase)
        && word.starts_with(char::is_uppercase)
        && !before.contains(' ');
    let is_heading = after == ":" && before.ends_with(' ') && !is_first;
    let is_term = TERMS.iter().any(|noun| after.trim().starts_with(noun));
    let ends_in_figure =
        after.rsplit(' ').next().is_some_and(|it| it.contains('.') && it.parse::<f64>().is_ok());
    let is_event = OCCASIONS.iter().any(|it| after.starts_with(it))
        && !ends_in_figure
        && before.split(' ').count() <= WORDS_TO_EVENT;
    let is_shouted = !word.contains(char::is_lowercase);
    // A warning that is wrapped over several lines can start one of them with "error."
    let ends_a_sentence = before.is_empty() && word == "error" && after.starts_with(". ");
    !is_joined
        && !ends_a_sentence
        && !is_heading
        && !is_term
        && !is_measured
        && !is_file
        && (is_first
            || is_shouted
            || ends_class_name
            || is_event
            || after.trim_start().starts_with([':', ']', '!']))
}

/// Whether `line` says that something failed, even if only as a warning.
pub(super) fn tells_of_failure(line: &Line) -> bool {
    let lower = line.text.to_ascii_lowercase();
    lower.contains(" fail") && is_worded(&lower) && !has_any(&lower, ALL_CLEAR)
}
