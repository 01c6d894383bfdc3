//! The lines of the user's own code around the frame in which an error arose.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Scene, Seen};
use crate::facts::SourceLine;

const LINES_ABOVE: usize = 3;
/// Of a statement or a condition that runs over several lines.
const MAX_STATEMENT_LINES: usize = 4;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Source {
    /// The file has changed since the job ran, so its lines are not shown.
    changed: bool,
    line: Option<String>,
    above: Vec<String>,
    /// The condition under which a `raise` or an `assert` on that line is reached.
    condition: Option<String>,
    /// What a report shows.
    excerpt: Vec<SourceLine>,
}

/// A comment in another encoding does not stop a compiler, and so must not hide the file.
pub(super) fn text_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

enum Reading {
    /// The file's text, and the number of the frame's line.
    AsItRan(String, usize),
    Changed(PathBuf),
}

fn read(scene: &Scene) -> Option<Reading> {
    let frame = scene.failure.as_ref()?.frame.as_ref().filter(|it| !it.is_in_batch_script())?;
    let named = scene.directory()?.join(&frame.file);
    let path = scene.located(named.clone());
    let text = text_of(&path)?;
    let is_newer = Some(path.metadata().ok()?.mtime()) > scene.job.place.ended;
    let fits = |line: &str| match &frame.code {
        Some(code) => code.split(' ').eq(line.split_whitespace()),
        None => !is_newer && !line.trim().is_empty() && !line.trim_start().starts_with('#'),
    };
    if text.lines().nth((frame.line as usize).checked_sub(1)?).is_some_and(fits) {
        return Some(Reading::AsItRan(text, frame.line as usize));
    }
    // That a copy differs says nothing about the file that ran.
    (path == named).then_some(Reading::Changed(path))
}

/// The frame's file and the number of its line, unless the file has changed.
pub(super) fn as_it_ran(scene: &Scene) -> Option<(String, usize)> {
    match read(scene)? {
        Reading::AsItRan(text, line) => Some((text, line)),
        Reading::Changed(_) => None,
    }
}

pub(super) fn look(_: &Query, scene: &Scene) -> Option<Seen<Source>> {
    let (text, at) = match read(scene)? {
        Reading::AsItRan(text, line) => (text, line - 1),
        Reading::Changed(path) => {
            let observation = format!("{} has changed since the job ran", scene.show(&path));
            let facts = Source { changed: true, ..Source::default() };
            return Some(Seen { facts, observations: vec![observation] });
        }
    };
    let all: Vec<&str> = text.lines().collect();
    let (line, above) = (all[at], &all[at.saturating_sub(LINES_ABOVE)..at]);
    let guard = guard(&all, at);
    let condition = guard.clone().map(|it| all[it].iter().map(|it| it.trim()).collect::<Vec<_>>());
    let lead = guard.unwrap_or(at.saturating_sub(LINES_ABOVE)..at).filter(|&it| it < at);
    let shown = lead.chain(statement(&all, at)).skip_while(|&it| all[it].trim().is_empty());
    let facts = Source {
        changed: false,
        line: Some(line.to_string()),
        above: above.iter().map(|it| it.to_string()).collect(),
        condition: condition.map(|lines| lines.join(" ")),
        excerpt: shown.map(|at| quote(&all, at)).collect(),
    };
    Some(Seen { facts, observations: Vec::new() })
}

pub(super) fn quote(lines: &[&str], at: usize) -> SourceLine {
    let text = lines[at][..lines[at].floor_char_boundary(MAX_LINE_BYTES)].trim_end().to_owned();
    SourceLine { line: at as u64 + 1, text }
}

/// The lines from `first` until its brackets close.
pub(super) fn statement(lines: &[&str], first: usize) -> Range<usize> {
    let mut open = 0;
    let goes_on = |line: &&&str| {
        open +=
            line.matches(['(', '[']).count() as isize - line.matches([')', ']']).count() as isize;
        open > 0 || line.ends_with('\\')
    };
    let continued = lines[first..].iter().take(MAX_STATEMENT_LINES - 1).take_while(goes_on).count();
    first..lines.len().min(first + continued + 1)
}

/// Whether line `at` goes on with the statement above it, as an argument does.
pub(super) fn is_continued(lines: &[&str], at: usize) -> bool {
    let above = lines[..at].iter().map(|it| it.trim_end()).rfind(|it| !it.is_empty());
    above.is_some_and(|it| it.ends_with([',', '(', '[', '\\']))
}

/// The head of the branch that holds the `raise` or `assert` on line `at`.
fn guard(lines: &[&str], at: usize) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let opens_with = |line: &str, words: &[&str]| {
        line.trim_start().split([' ', '(', ':']).next().is_some_and(|it| words.contains(&it))
    };
    // A closing bracket belongs to the head above it.
    let is_outer = |line: &&str| {
        indent(line) < indent(lines[at])
            && line.trim_start().starts_with(|c: char| c.is_alphabetic())
    };
    let head = lines[..at].iter().rposition(is_outer)?;
    (opens_with(lines[at], &["raise", "assert"])
        && opens_with(lines[head], &["if", "elif", "except"]))
    .then(|| statement(lines, head))
}
