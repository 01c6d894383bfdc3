//! The files to which a job's script, or its srun, sends a program's output.

use std::path::{Path, PathBuf};

use super::log_paths::{matching, shortened, was_written_by};
use super::task::Task;
use crate::slurm::pattern;

const MAX_FILES: usize = 16;

pub(super) fn written(task: &Task) -> Vec<PathBuf> {
    let record = task.record;
    let (Some(script), Some(workdir)) = (task.script, &record.workdir) else {
        return Vec::new();
    };
    let submission = &script.submission;
    let mut paths = Vec::new();
    for command in submission.script.commands(task.variables()) {
        let folder = Path::new(command.directory.as_deref().unwrap_or_default());
        let of_srun = command.srun_logs().into_iter();
        let of_srun = of_srun.map(|name| folder.join(pattern::expand(&name, record, false)));
        for name in command.outputs.iter().map(PathBuf::from).chain(of_srun) {
            let own = matching(&Path::new(workdir).join(name))
                .into_iter()
                .filter(|it| was_written_by(record, it));
            paths
                .extend(own.filter(|it| it.metadata().is_ok_and(|it| it.len() > 0)).map(shortened));
        }
    }
    // The last commands are the likeliest to have ended the job.
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths.split_off(paths.len().saturating_sub(MAX_FILES))
}
