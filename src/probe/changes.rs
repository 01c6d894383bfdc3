//! What has changed on disk between a run that worked and one that failed. File times show when,
//! and never why.

mod code;
mod software;

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Scene;
use crate::report::{Change, ChangeKind};

/// The run that worked, and the time since.
#[derive(Clone)]
pub struct Since {
    /// As the user knows it: `job 48190`.
    pub name: String,
    /// Seconds since 1970.
    pub started: i64,
    pub ended: i64,
}

/// The time in which a change came too late for the one run, and in time for the other.
struct Between<'a> {
    scene: &'a Scene,
    good: &'a Since,
    until: i64,
}

impl Between<'_> {
    fn holds(&self, moment: i64) -> bool {
        self.good.started < moment && moment <= self.until
    }

    /// A file that is moved into place keeps its old time of writing, but not of its last change.
    fn touched(&self, file: &Metadata) -> bool {
        self.holds(file.mtime()) || self.holds(file.ctime())
    }
}

pub(super) fn look(scene: &Scene, good: &Since) -> Vec<Change> {
    let place = &scene.job.place;
    let between = Between { scene, good, until: place.started.or(place.ended).unwrap_or(i64::MAX) };
    let (sources, inputs): (BTreeSet<_>, BTreeSet<_>) =
        named_files(scene).into_iter().partition(|path| code::is_source(path));
    let mut changes = code::changes(&between, sources);
    changes.extend(inputs.iter().filter_map(|path| input(&between, path)));
    changes.extend(software::packages(&between));
    changes.extend(software::modules(&between));
    changes
}

/// The files that the script's commands name, but for those that it sends output to.
fn named_files(scene: &Scene) -> BTreeSet<PathBuf> {
    let commands = || scene.job.commands.iter();
    let outputs = commands().flat_map(|it| &it.outputs).map(|it| scene.job.place.workdir.join(it));
    let outputs: Vec<PathBuf> = outputs.collect();
    let named = commands().flat_map(|command| {
        let words = command.words.iter().map(|word| &word.text);
        let words = words.chain(command.assigns.iter().map(|(_, value)| value));
        words.filter_map(|word| scene.locate(word.rsplit('=').next()?, command))
    });
    let is_environments = |path: &Path| path.parent().is_some_and(|folder| folder.ends_with("bin"));
    named
        .filter(|path| path.is_file() && !outputs.contains(path) && !is_environments(path))
        .collect()
}

fn input(between: &Between, path: &Path) -> Option<Change> {
    // What the good run wrote itself is its output.
    let file =
        path.metadata().ok().filter(|it| between.touched(it) && it.ctime() > between.good.ended)?;
    let what = if file.len() == 0 { "is empty now, and was modified" } else { "was modified" };
    let text = format!("{} {what} after {}", between.scene.show(path), between.good.name);
    let change = Change { is_conspicuous: file.len() == 0, ..Change::new(ChangeKind::Input, text) };
    Some(change.about([name_of(path)]))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
