//! What would build a program that does not exist.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use slurmdoc_index::read_text;

use super::shown;
use crate::probe::conventions::CONVENTIONS;
use crate::probe::{Scene, Seen};

const BUILD_FILES: [(&str, &str); 5] = [
    ("Makefile", "make"),
    ("makefile", "make"),
    ("GNUmakefile", "make"),
    ("CMakeLists.txt", "cmake"),
    ("Cargo.toml", "cargo"),
];
/// As from `target/release/NAME`.
const FOLDERS_ABOVE: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Build {
    /// `make`, `cmake`, `cargo` or a compiler.
    tool: String,
    /// The build file or the source.
    file: String,
    folder: String,
    /// The rule that makes the program, if the Makefile has one of its name.
    target: Option<String>,
}

pub(super) fn of(program: &Path, scene: &Scene) -> Option<Seen<Build>> {
    let name = program.file_name()?.to_str()?;
    let described = program.ancestors().skip(1).take(FOLDERS_ABOVE).find_map(|folder| {
        BUILD_FILES.iter().find_map(|(file, tool)| {
            let text = read_text(&folder.join(file)).ok()?;
            let mut words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
            words.find(|it| *it == name)?;
            let target = program.strip_prefix(folder).ok()?.to_str()?;
            let has_rule =
                text.lines().any(|it| it.split_once(':').is_some_and(|it| it.0.trim() == target));
            Some((folder.join(file), tool.to_string(), has_rule.then(|| target.to_owned())))
        })
    });
    let (file, tool, target) = described.or_else(|| {
        let sources =
            CONVENTIONS.compilers.iter().map(|(it, tool)| (program.with_extension(it), tool));
        let (source, tool) = sources.into_iter().find(|(it, _)| it.is_file())?;
        // Such a program needs MPI's wrapper or other flags, which cannot be told from here.
        let text = read_text(&source).ok()?.to_lowercase();
        (!text.contains("mpi") && !text.contains("omp") && !text.contains("#include \""))
            .then(|| (source, tool.clone(), None))
    })?;
    let facts =
        Build { tool, file: shown(&file, scene), folder: shown(file.parent()?, scene), target };
    Some(Seen { observations: vec![format!("{} builds it", facts.file)], facts })
}
