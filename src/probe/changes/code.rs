//! Commits, and source files that were edited or rebuilt.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::{Between, name_of};
use crate::probe::listed;
use crate::probe::near::names_in;
use crate::process;
use crate::report::{Change, ChangeKind};

const SOURCES: [&str; 15] =
    ["py", "r", "jl", "m", "pl", "c", "cc", "cpp", "cu", "h", "f", "f90", "smk", "nf", "java"];
const MAX_COMMITS: usize = 20;
const MAX_TRACKED: usize = 5000;

/// Source code, or a program that was built from it.
pub(super) fn is_source(path: &Path) -> bool {
    match path.extension() {
        Some(end) => SOURCES.iter().any(|known| end.eq_ignore_ascii_case(known)),
        None => path.metadata().is_ok_and(|it| it.mode() & 0o100 != 0),
    }
}

/// `files` are those that the script names. The traceback's and the project's are added.
pub(super) fn changes(between: &Between, mut files: BTreeSet<PathBuf>) -> Vec<Change> {
    let scene = between.scene;
    let folder = scene.directory().unwrap_or(scene.job.place.workdir.clone());
    let lines = scene.failure.iter().flat_map(|failure| &failure.lines);
    let in_stack = lines.filter_map(|line| line.strip_prefix("File \"")?.split('"').next());
    files.extend(in_stack.filter(|path| !path.contains("/lib/python")).map(|it| folder.join(it)));
    let tracked = git(between, &folder, &["ls-files"]).unwrap_or_else(|| names_in(&folder));
    let tracked = tracked.iter().take(MAX_TRACKED).map(|name| folder.join(name));
    files.extend(tracked.filter(|path| path.extension().is_some() && is_source(path)));

    let mut changes = commits(between, &folder);
    let edited =
        files.iter().filter(|path| path.metadata().is_ok_and(|it| between.holds(it.mtime())));
    let edited =
        edited.filter(|path| !changes.iter().any(|it| it.subjects.contains(&name_of(path))));
    let edits: Vec<Change> = edited
        .map(|path| {
            let text = format!("{} was changed after {}", scene.show(path), between.good.name);
            Change::new(ChangeKind::Code, text).about([name_of(path)])
        })
        .collect();
    changes.extend(edits);
    changes
}

fn commits(between: &Between, folder: &Path) -> Vec<Change> {
    let options = [
        &format!("--max-count={MAX_COMMITS}"),
        &format!("--since=@{} +0000", between.good.started + 1),
        &format!("--until=@{} +0000", between.until.min(i32::MAX.into())),
        "--format=%x00%h %s",
        "--name-only",
        // Each of these could make git run a program that the repository's settings name.
        "--no-show-signature",
        "--no-ext-diff",
        "--no-textconv",
        "--no-renames",
    ];
    let log =
        git(between, folder, &[&["log"], &options[..]].concat()).unwrap_or_default().join("\n");
    let change = |commit: &str| {
        let mut lines = commit.lines().filter(|line| !line.is_empty());
        let (hash, subject) = lines.next()?.split_once(' ')?;
        let files: Vec<&str> = lines.filter(|name| is_source(Path::new(name))).collect();
        let text = format!(
            "commit {hash} (\"{subject}\") changed {} after {}",
            listed(&files),
            between.good.name
        );
        let names = files.iter().map(|name| name_of(Path::new(name)));
        (!files.is_empty()).then(|| Change::new(ChangeKind::Code, text).about(names))
    };
    log.split('\0').filter_map(change).collect()
}

/// The lines of its output, if it succeeds. Neither command that is asked here runs a hook or filter.
fn git(between: &Between, folder: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    folder.ancestors().find(|above| above.join(".git").exists())?;
    let mut command = Command::new("git");
    command.args(["--no-pager", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    command.args(["-c", "protocol.allow=never"]).args(arguments).current_dir(folder);
    let mut lines = Vec::new();
    let limit = between.scene.deadline.saturating_duration_since(Instant::now());
    let ended = process::run(command.env("GIT_NO_LAZY_FETCH", "1"), limit, |line| {
        lines.extend((lines.len() < MAX_TRACKED).then(|| line.to_owned()))
    });
    ended.ok()?.status.success().then_some(lines)
}
