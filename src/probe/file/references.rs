//! The lines of the project's code and settings that name a missing file.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{search, shown};
use crate::probe::conventions::CONVENTIONS;
use crate::probe::{Scene, source};
use crate::script::rewrite::occurrences;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(super) struct Reference {
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    pub writes: bool,
}

pub(super) fn to(name: &str, scene: &Scene) -> Vec<Reference> {
    search::sources(scene).flat_map(|it| in_file(&it, name, scene)).collect()
}

fn in_file(file: &Path, name: &str, scene: &Scene) -> Vec<Reference> {
    let text = source::text_of(file).unwrap_or_default();
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let reference = |(index, line): (usize, &str)| {
        let at = occurrences(line, 0..line.len(), name, is_in_name).into_iter().next()?;
        let writes = CONVENTIONS.writes.code.is_in(&line.replace(name, ""))
            || CONVENTIONS.writes.lead.is_in(&line[..at]);
        Some(Reference { file: shown(file, scene), line: index + 1, writes })
    };
    let is_code = |(_, line): &(usize, &str)| line.contains(name) && !line.trim().starts_with('#');
    text.lines().enumerate().filter(is_code).filter_map(reference).collect()
}
