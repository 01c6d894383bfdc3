//! An installed package's record: its name, its version, and what it requires of others.

use std::path::PathBuf;

use pep440_rs::{Version, VersionSpecifiers};
use slurmdoc_index::read_text;

use super::search_path::Folder;

#[derive(Debug, Clone)]
pub(super) struct Distribution {
    /// In the one spelling that installers compare: `scikit-learn`.
    pub name: String,
    pub version: String,
    /// Its `.dist-info` or `.egg-info`.
    pub record: PathBuf,
}

/// A line such as `numpy>=1.22,<1.27`.
#[derive(Debug, Clone)]
pub(super) struct Requirement {
    pub name: String,
    versions: VersionSpecifiers,
}

pub(super) fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

impl Distribution {
    pub fn all_in(folder: &Folder) -> impl Iterator<Item = Distribution> {
        folder.names().iter().filter_map(|file| {
            let stem = file.strip_suffix(".dist-info").or(file.strip_suffix(".egg-info"))?;
            let mut parts = stem.split('-');
            let (name, version) = (normalised(parts.next()?), parts.next()?.to_owned());
            Some(Distribution { name, version, record: folder.path.join(file) })
        })
    }

    pub fn supplying(module: &str, mut all: Vec<Distribution>) -> Option<Distribution> {
        let name = normalised(module);
        // Lists of files are long, so the likeliest are read first.
        all.sort_by_key(|it| (it.name != name, !it.name.contains(&name)));
        all.into_iter().find(|it| it.name == name || it.lists(module))
    }

    fn lists(&self, module: &str) -> bool {
        let list = self.read("top_level.txt").or_else(|| self.read("RECORD")).unwrap_or_default();
        list.lines().any(|line| line.split(['/', '.']).next() == Some(module))
    }

    fn read(&self, file: &str) -> Option<String> {
        read_text(&self.record.join(file)).ok()
    }

    pub fn is_from_pip(&self) -> bool {
        self.read("INSTALLER").is_some_and(|it| ["pip", "uv"].contains(&it.trim()))
    }

    pub fn requirements(&self) -> Vec<Requirement> {
        let metadata = self.read("METADATA").unwrap_or_default();
        let header = metadata.lines().take_while(|line| !line.is_empty());
        header.filter_map(|it| Requirement::parse(it.strip_prefix("Requires-Dist:")?)).collect()
    }
}

impl Requirement {
    /// `None` also for one that holds only on some platforms, or for an extra.
    pub fn parse(line: &str) -> Option<Requirement> {
        let line = line.split('#').next()?.trim();
        let end = line.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))?;
        let (name, rest) = line.split_at(end);
        let versions = rest.rsplit(']').next()?.trim_matches([' ', '(', ')']).parse().ok()?;
        name.starts_with(char::is_alphanumeric)
            .then(|| Requirement { name: normalised(name), versions })
    }

    pub fn refuses(&self, installed: &Distribution) -> bool {
        let version = installed.version.parse::<Version>();
        installed.name == self.name && version.is_ok_and(|it| !self.versions.contains(&it))
    }

    /// As installers take them after the name.
    pub fn versions(&self) -> String {
        self.versions.to_string().replace(' ', "")
    }
}
