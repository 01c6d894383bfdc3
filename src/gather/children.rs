//! The logs and jobs to which a workflow manager points when one of its steps fails.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::log_paths;
use super::lookup::JobRecords;
use crate::log::{Digest, Line};
use crate::slurm::JobId;

const MAX_NAMED: usize = 24;
/// A workflow stops within this long of a step's failure, once its other steps are done.
const MAX_AGE_SECONDS: i64 = 7 * 86_400;

#[derive(Debug, PartialEq)]
pub enum Child {
    Log(PathBuf),
    Job(JobId),
}

/// A child, and the log that names it.
pub struct Named {
    pub child: Child,
    by: PathBuf,
}

pub fn named_in(logs: &[Digest]) -> Vec<Named> {
    let mut named: Vec<Named> = Vec::new();
    for log in logs {
        for at in 0..log.lines.len() {
            for child in children_on(&log.lines, at) {
                if named.len() < MAX_NAMED && named.iter().all(|known| known.child != child) {
                    named.push(Named { child, by: PathBuf::from(&log.name) });
                }
            }
        }
    }
    named
}

fn children_on(lines: &[Line], at: usize) -> Vec<Child> {
    let text = &*lines[at].text;
    let next =
        |offset: usize| lines.get(at + offset).map(|line| line.text.trim_start_matches("- "));
    let log = |path: &str| Child::Log(PathBuf::from(path.trim()));
    let job = |id: &str| JobId::parse(id.split([' ', '\'', ';', ',']).next()?).map(Child::Job);
    let after = |mark: &str| text.split_once(mark).map(|(_, rest)| rest);
    if let Some((paths, _)) = text.strip_prefix("log: ").and_then(|it| it.split_once(" (check log"))
    {
        // Snakemake: the rule's logs, and with the Slurm executor the job's.
        paths.split(", ").map(log).collect()
    } else if let Some(id) =
        text.strip_prefix("external_jobid: ").or(text.strip_prefix("cluster_jobid: "))
    {
        job(id.trim_start_matches("Submitted batch job ")).into_iter().collect()
    } else if let Some(id) = after("SLURM-job '").filter(|rest| rest.contains("' failed")) {
        job(id).into_iter().collect()
    } else if let Some(folder) = next(1).filter(|_| text == "Work dir:") {
        // Nextflow. Only the second has Slurm's own lines.
        [".command.err", ".command.log"].map(|name| Child::Log(Path::new(folder).join(name))).into()
    } else if text.ends_with("at paths:") {
        // submitit.
        [1, 2].into_iter().filter_map(next).map(log).collect()
    } else if let Some(id) = after("Job ").filter(|rest| rest.contains(" (task: ")) {
        job(id).into_iter().collect()
    } else {
        Vec::new()
    }
}

/// A log from elsewhere can name anything, so a child must be its owner's, and of its time.
impl Named {
    fn is_related(&self, uid: u32, moment: i64) -> bool {
        self.by.metadata().is_ok_and(|parent| {
            uid == parent.uid() && (-120..MAX_AGE_SECONDS).contains(&(parent.mtime() - moment))
        })
    }

    pub fn could_be(&self, job: &JobRecords) -> bool {
        let mut ends = job.records.iter().map(|record| record.uid.zip(record.end));
        ends.all(|end| end.is_some_and(|(uid, end)| self.is_related(uid, end)))
    }

    pub fn find_log(&self, path: &Path, workdir: Option<&str>) -> Option<PathBuf> {
        // Snakemake keeps its own log two folders below where it ran.
        let folders = workdir.map(Path::new).into_iter().chain(self.by.ancestors().skip(1).take(3));
        let is_child = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && self.is_related(it.uid(), it.mtime()))
        };
        folders.map(|it| it.join(path)).find(is_child).map(log_paths::shortened)
    }
}
