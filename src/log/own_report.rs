//! slurmdoc's own report, where a script or an epilogue appended it to the log. It quotes errors,
//! and is no part of the job's output.

use super::Line;

/// A report in text ends on a line that starts so.
pub const LAST_LINE: &str = "More: slurmdoc ";
pub const NO_FAILURE: &str = "no failure found";
pub const IN_DOUBT: &str = "the log does not show whether the job survived";

const MAX_LINES: usize = 400;

pub(super) fn remove(lines: &mut Vec<Line>) {
    let mut from = 0;
    while let Some(first) = (from..lines.len()).find(|&at| opens(&lines[at..])) {
        let is_last =
            |line: &Line| line.text.starts_with(LAST_LINE) || &*line.text == "\"schema\": 1";
        match lines[first..].iter().take(MAX_LINES).position(is_last) {
            Some(last) => drop(lines.drain(first..=first + last)),
            None => from = first + 1,
        }
    }
}

fn opens(lines: &[Line]) -> bool {
    let is_heading = |line: &Line| {
        let text = &*line.text;
        let labels = ["error[", "warning[", "note["];
        let id = labels.iter().find_map(|label| text.strip_prefix(label)?.split_once("]:"));
        id.is_some_and(|(id, _)| id.contains('/') && !id.contains(' '))
            || text.starts_with("unrecognised: the job seems")
            || text.starts_with(NO_FAILURE)
            || text.contains(IN_DOUBT)
            || text == "\"reports\": ["
    };
    // The line on the job itself stands above the heading.
    is_heading(&lines[0])
        || lines[0].text.starts_with("job ") && lines.get(1).is_some_and(is_heading)
}
