//! The lines of the user's own code around the frame in which an error arose.

use std::os::unix::fs::MetadataExt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slurmdoc_index::read_text;

use super::{Scene, Seen};

const LINES_ABOVE: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Source {
    /// The file has changed since the job ran, so its lines are not shown.
    changed: bool,
    line: Option<String>,
    above: Vec<String>,
}

pub(super) fn look(_: &Query, scene: &Scene) -> Option<Seen<Source>> {
    let frame = scene.failure.as_ref()?.frame.as_ref()?;
    let path = scene.directory()?.join(&frame.file);
    let text = read_text(&path).ok()?;
    let lines: Vec<&str> = text.lines().take(frame.line as usize).collect();
    let (line, above) = lines.split_last()?;
    let is_as_quoted = frame.code.as_ref().map(|code| code.split(' ').eq(line.split_whitespace()));
    let is_newer = Some(path.metadata().ok()?.mtime()) > scene.job.place.ended;
    if lines.len() < frame.line as usize || !is_as_quoted.unwrap_or(!is_newer) {
        let observation = format!("{} has changed since the job ran", scene.show(&path));
        let facts = Source { changed: true, ..Source::default() };
        return Some(Seen { facts, observations: vec![observation] });
    }
    let above = above[above.len().saturating_sub(LINES_ABOVE)..].iter().map(|it| it.to_string());
    let facts = Source { changed: false, line: Some(line.to_string()), above: above.collect() };
    Some(Seen { facts, observations: Vec::new() })
}
