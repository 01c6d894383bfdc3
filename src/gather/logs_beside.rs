//! The logs of a job's earlier runs, where Slurm cannot be asked.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::log_paths::numbers;
use crate::log::signs;

const MAX_LISTED: usize = 20_000;
/// Reading a larger log only for comparison would take too long.
const MAX_BYTES: u64 = 64 << 20;

/// The files beside `log` whose names differ from its only in their numbers, and that are earlier
/// by those or belong to the same array. The nearest comes first.
pub(super) fn of_same_pattern(log: &Path) -> Vec<PathBuf> {
    let name = log.file_name().unwrap_or_default().to_string_lossy();
    let (shape, own): (_, Vec<u32>) = (signs::shape(&name), numbers(&name).collect());
    let folder = log.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let names = children.filter_map(|child| child.file_name().into_string().ok());
    let mut alike: Vec<(bool, Vec<u32>, PathBuf)> = Vec::new();
    for other in names.filter(|other| *other != name && signs::shape(other) == shape) {
        let theirs: Vec<u32> = numbers(&other).collect();
        let is_sibling =
            own.len() > 1 && theirs.split_last().map(|it| it.1) == own.split_last().map(|it| it.1);
        if is_sibling || theirs < own {
            alike.push((is_sibling, theirs, log.with_file_name(other)));
        }
    }
    alike.sort_by(|a, b| b.cmp(a));
    let owner = log.metadata().ok().map(|it| it.uid());
    let is_usable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES && Some(it.uid()) == owner)
    };
    alike
        .into_iter()
        .map(|(.., path)| path)
        .filter(is_usable)
        .take(super::MAX_GOOD_RUNS_TRIED)
        .collect()
}
