//! One of accounting's many jobs, for none of which a command may be run.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::Error;
use slurmdoc_index::Catalog;

use super::log_paths::{self, numbers};
use super::logs::unreadable;
use super::lookup::JobRecords;
use super::task::Task;
use super::{job_facts, job_script};
use crate::slurm::Record;

/// Slurm cannot be asked whether another run followed, so little drift of clocks is allowed for.
const SLACK_SECONDS: i64 = 2;

/// `None` if the job went well, was refused, or was cancelled by its owner.
pub fn worth_explaining(
    record: &Record,
    catalog: &Catalog,
    mut skip: impl FnMut(Error),
) -> Option<JobRecords> {
    let facts = job_facts::describe(record, None);
    if facts.cancelled_by_owner || facts.refused || (record.is("COMPLETED") && facts.step.is_none())
    {
        return None;
    }
    let job = JobRecords::of(record.clone());
    let script = job_script::of_job(None, &job, None, catalog).map(Rc::new);
    let located = log_paths::locate(None, &Task { record, script: script.as_ref(), job: &job });
    if let Some(log) = located.log.as_ref().filter(|log| log.state == "unreadable") {
        skip(unreadable(&log.path, &ErrorKind::PermissionDenied.into()));
    }
    // Without its folder, a job is judged by its record alone.
    let is_reused = located.paths.iter().any(|path| was_reused(record, path));
    Some(if is_reused { JobRecords::of(Record { workdir: None, ..record.clone() }) } else { job })
}

/// Whether a later job, or a later run of this one, wrote to the file.
fn was_reused(record: &Record, path: &Path) -> bool {
    let task = record.id.as_ref().and_then(|id| id.task());
    let numbers: Vec<u32> = numbers(&path.to_string_lossy()).collect();
    let is_own = record.raw_id.is_some_and(|id| numbers.contains(&id))
        || task.is_some_and(|task| numbers.last() == Some(&task));
    let may_rerun = record.is("NODE_FAIL") || record.is("PREEMPTED");
    let written = path.metadata().map(|file| file.mtime()).ok();
    (may_rerun || !is_own) && written > record.end.map(|end| end + SLACK_SECONDS)
}
