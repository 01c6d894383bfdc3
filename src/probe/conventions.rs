//! kb/files.toml: what is customary in the names of files, folders and options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::Scene;

pub(super) static CONVENTIONS: LazyLock<Conventions> = LazyLock::new(|| {
    toml::from_str(include_str!("../../kb/files.toml")).expect("the tests read kb/files.toml")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Conventions {
    node_local: Vec<PathBuf>,
    pub same_format: Vec<Vec<String>>,
    pub not_searched: Pattern,
    pub stand_in: Pattern,
    pub source: Pattern,
    pub spool: Pattern,
    pub interpreters: Pattern,
    pub makes_nothing: Pattern,
    pub container_runtimes: Vec<String>,
    pub slurm_variables: Vec<String>,
    pub scratch_variables: Vec<String>,
    pub compressors: BTreeMap<String, String>,
    pub compilers: BTreeMap<String, String>,
    pub writes: SignsOfWriting,
    pub reads: SignsOfReading,
    pub code: SignsInCode,
    /// For each kind of setting, a regex for its names.
    pub settings: BTreeMap<String, String>,
    pub caches: Vec<KnownCache>,
}

#[derive(Deserialize)]
pub(super) struct SignsOfWriting {
    pub option: Pattern,
    pub message: Pattern,
    pub code: Pattern,
    pub function: Pattern,
    pub lead: Pattern,
    pub folder: Pattern,
    pub last_argument_of: Pattern,
}

#[derive(Deserialize)]
pub(super) struct SignsOfReading {
    pub expectation: Pattern,
    pub option: Pattern,
    pub message: Pattern,
    pub code: Pattern,
}

#[derive(Deserialize)]
pub(super) struct SignsInCode {
    settings: Pattern,
    filler: Pattern,
    pub prints: Pattern,
    pub picks_rank: Pattern,
    pub exits: Pattern,
    pub returns_error: Pattern,
    pub main: Pattern,
    pub handler: Pattern,
    pub function: Pattern,
    /// Regexes with `NAME` for the name.
    pub assigns: String,
    pub sets: String,
    pub holders: Vec<String>,
}

impl SignsInCode {
    pub fn is_code(&self, source: &Path) -> bool {
        !self.settings.is_in(&source.to_string_lossy())
    }

    pub fn is_filler(&self, trimmed_line: &str) -> bool {
        self.filler.is_in(trimmed_line)
    }
}

#[derive(Deserialize)]
pub(super) struct KnownCache {
    pub path: PathBuf,
    pub clear: String,
    pub movable: bool,
}

/// A regex that is compiled when it is first needed.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn is_in(&self, text: &str) -> bool {
        let compile = || RegexBuilder::new(&self.source).unicode(false).build().ok();
        self.compiled.get_or_init(compile).as_ref().is_some_and(|it| it.is_match(text.as_bytes()))
    }
}

impl Conventions {
    /// The folder above `path` that each node has for itself. One that holds the job's own working
    /// directory is evidently shared.
    pub fn node_local_folder(&self, path: &Path, scene: &Scene) -> Option<&Path> {
        let is_local = |it: &&PathBuf| !scene.job.place.workdir.starts_with(it);
        self.node_local.iter().filter(is_local).find(|it| path.starts_with(it)).map(|it| &**it)
    }
}
