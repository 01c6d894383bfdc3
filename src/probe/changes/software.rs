//! Packages that were installed in the job's environment, and modules whose default has moved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Between;
use crate::probe::environments;
use crate::probe::modules::{Module, Modules};
use crate::probe::near::names_in;
use crate::report::{Change, ChangeKind};

pub(super) fn packages(between: &Between) -> Vec<Change> {
    let scene = between.scene;
    let lines = scene.failure.iter().flat_map(|failure| &failure.lines);
    let in_stack =
        lines.filter_map(|line| Some(line.strip_prefix("File \"")?.split_once("/lib/python")?.0));
    let mut prefixes: BTreeSet<PathBuf> = in_stack.map(PathBuf::from).collect();
    prefixes.extend(environments::used_by_script(scene));
    let mut changes = Vec::new();
    for prefix in prefixes {
        for (name, version) in installed(&prefix, between) {
            let (place, good) = (scene.show_from_anywhere(&prefix), &between.good.name);
            let text = format!("{name} {version} was installed in {place} after {good}");
            changes.push(Change::new(ChangeKind::Package, text).about([name.replace('-', "_")]));
        }
    }
    changes
}

/// Names and versions, by the records that pip and conda keep.
fn installed(prefix: &Path, between: &Between) -> BTreeSet<(String, String)> {
    let pythons = names_in(&prefix.join("lib")).into_iter().filter(|it| it.starts_with("python"));
    let folders = pythons.map(|python| prefix.join("lib").join(python).join("site-packages"));
    let mut installed = BTreeSet::new();
    for folder in folders.chain([prefix.join("conda-meta")]) {
        for record in names_in(&folder) {
            let of_conda = record.strip_suffix(".json").and_then(|it| Some(it.rsplit_once('-')?.0));
            let package =
                record.strip_suffix(".dist-info").or(of_conda).and_then(|it| it.rsplit_once('-'));
            let is_new =
                |_: &_| folder.join(&record).metadata().is_ok_and(|it| between.touched(&it));
            installed.extend(
                package.filter(is_new).map(|(name, version)| (name.to_owned(), version.to_owned())),
            );
        }
    }
    installed
}

/// Of the modules that the script loads without a version.
pub(super) fn modules(between: &Between) -> Vec<Change> {
    let scene = between.scene;
    let is_unversioned =
        |name: &str| scene.job.commands.iter().flat_map(|it| &it.words).any(|it| it.text == name);
    let loaded = Modules::of(scene).loaded_before(scene.job.commands.len());
    let moved = loaded.iter().filter(|module| {
        let mut marks = module.marks_of_default();
        is_unversioned(module.short_name())
            && marks.any(|mark| mark.symlink_metadata().is_ok_and(|it| between.touched(&it)))
    });
    let change = |module: &Rc<Module>| {
        let (short, name, good) = (module.short_name(), &module.name, &between.good.name);
        let text = format!(
            "`module load {short}` gives {name}, which was added or made the default after {good}"
        );
        Change::new(ChangeKind::Module, text).about([short.to_owned()])
    };
    moved.map(change).collect()
}
