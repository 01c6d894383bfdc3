//! Where a job ran, if it is the user's own. Root looks at nobody's files.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::task::Task;
use crate::input::own_uid;
use crate::run::Workplace;
use crate::script::Variables;

fn is_ours(uid: u32) -> bool {
    uid != 0 && uid == own_uid()
}

pub(super) fn of_task(task: &Task) -> Option<Workplace> {
    let record = task.record;
    record.uid.filter(|&uid| is_ours(uid))?;
    Some(Workplace {
        workdir: record.workdir.as_ref()?.into(),
        variables: inherited_folders().chain(task.variables()).collect(),
        started: record.start,
        ended: record.end.filter(|_| record.has_ended()),
    })
}

/// A job starts in its log's folder, unless its script says otherwise.
pub(super) fn of_log(path: &Path) -> Option<Workplace> {
    let metadata = path.metadata().ok().filter(|it| it.is_file() && is_ours(it.uid()))?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    Some(Workplace { ended: Some(metadata.mtime()), ..in_folder(&folder) })
}

/// For a script that is about to be submitted from here.
pub fn for_submission() -> Option<Workplace> {
    Some(in_folder(&env::current_dir().ok().filter(|_| is_ours(own_uid()))?))
}

pub(super) fn in_folder(workdir: &Path) -> Workplace {
    let folder = workdir.to_string_lossy();
    let own = ["HOME", "USER"].map(|name| (name, env::var(name).ok()));
    let of_job = ["SLURM_SUBMIT_DIR", "PWD"].map(|name| (name, Some(folder.to_string())));
    let known = own.into_iter().chain(of_job);
    let known = known.filter_map(|(name, it)| Some((name.to_owned(), it?)));
    let variables: Variables = inherited_folders().chain(known).collect();
    Workplace { workdir: workdir.to_owned(), variables, ..Workplace::default() }
}

/// sbatch hands the user's environment to the job, so `$SCRATCH` and the like were then what they
/// are now. Search paths, temporary folders and what describes this session were not.
fn inherited_folders() -> impl Iterator<Item = (String, String)> {
    const OF_SESSION: [&str; 9] =
        ["PATH", "TMP", "TEMP", "LOCAL", "PWD", "SLURM_", "XDG_RUNTIME", "CONDA_", "VIRTUAL_ENV"];
    let all =
        env::vars_os().filter_map(|(name, it)| name.into_string().ok().zip(it.into_string().ok()));
    all.filter(|(name, value)| {
        value.starts_with('/') && name != "_" && !OF_SESSION.iter().any(|it| name.contains(it))
    })
}
