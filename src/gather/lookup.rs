//! Asks accounting and the controller about one id.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::job_facts::live::Samples;
use crate::slurm::{self, JobId, Outline, Record, Slurm};

/// The controller prints over a kilobyte for each task, so it is not asked for more than this.
const MAX_CONTROLLED_TASKS: usize = 1000;

/// The tasks that are examined one by one. The rest are counted with those that ended alike.
pub const MAX_EXAMINED: usize = 300;

/// Accounting takes a few seconds to learn all about a job that has just ended.
const MAX_WAITS: i64 = 7;

/// What Slurm knows under one id.
#[derive(Default)]
pub struct JobRecords {
    /// Every task or component.
    pub outline: Vec<Outline>,
    /// All of those in full, or for a large array a sample.
    pub records: Vec<Record>,
    /// Why part of Slurm could not be asked.
    pub trouble: Option<String>,
    is_lagging: bool,
    /// These are asked for once, however many tasks need them.
    pub(super) samples: Samples,
    pub(super) runs_like: OnceCell<Vec<Record>>,
    pub(super) last_completed: OnceCell<Option<Record>>,
}

impl JobRecords {
    pub fn of(record: Record) -> JobRecords {
        JobRecords { records: vec![record], ..JobRecords::default() }
    }
}

pub(super) fn look_up(slurm: &Slurm, id: &JobId) -> Result<JobRecords> {
    let (mut found, mut error) = ask(slurm, &id.without_step());
    for _ in 0..MAX_WAITS {
        if error.is_some() || !found.is_lagging {
            break;
        }
        sleep(Duration::from_secs(1));
        (found, error) = ask(slurm, &id.without_step());
    }
    match (found.records.is_empty(), error) {
        (true, Some(error)) => {
            return Err(anyhow!(error).context(format!("cannot look up job {id}")));
        }
        (true, None) => bail!("Slurm knows no job {id}, or does not show it to you"),
        (false, error) => found.trouble = error.map(|error| error.to_string()),
    }
    if let Some(step) = &id.step {
        for record in &mut found.records {
            let had_steps = !record.steps.is_empty();
            record.steps.retain(|own| own.step_name() == Some(step));
            if had_steps && record.steps.is_empty() {
                bail!("job {} has no step {step}", id.without_step());
            }
        }
    }
    Ok(found)
}

/// Either source alone will do, so an error comes back beside whatever was found.
fn ask(slurm: &Slurm, id: &JobId) -> (JobRecords, Option<slurm::Error>) {
    let mut errors = Vec::new();
    let whole = JobId { tasks: id.tasks.clone().filter(|_| id.task().is_some()), ..id.clone() };
    let mut outline = slurm.outline(&whole).map_err(|e| errors.push(e)).unwrap_or_default();
    let sample = sample(&outline);
    let accounted = match sample.is_empty() {
        true => Vec::new(),
        false => slurm.accounted(&sample).map_err(|e| errors.push(e)).unwrap_or_default(),
    };
    // Only the controller knows why tasks wait, and any one of them tells.
    let one_task = || {
        let task = outline.iter().max_by_key(|task| (task.state == "PENDING", task.failed()))?;
        let first = slurm::tasks_of(task.id.tasks.as_ref()?).next()?;
        Some(JobId { tasks: Some(first.to_string()), ..task.id.clone() })
    };
    let asked = one_task().filter(|_| outline.len() > MAX_CONTROLLED_TASKS).unwrap_or(whole);
    let controlled = slurm.controlled(&asked).map_err(|e| errors.push(e)).unwrap_or_default();
    let is_lagging = is_lagging(&accounted, &controlled);
    let mut records = slurm::join(accounted, controlled);
    if outline.len() <= MAX_CONTROLLED_TASKS {
        slurm::refresh(&mut outline, &records);
    }
    // Asked for one component, scontrol answers with them all.
    let is_meant = |other: &JobId| {
        let meant = |list: &String| {
            let first = other.tasks.as_deref().and_then(|own| slurm::tasks_of(own).next());
            other.task().is_none() || slurm::tasks_of(list).any(|task| Some(task) == first)
        };
        id.component.is_none_or(|own| other.component == Some(own))
            && id.tasks.as_ref().is_none_or(meant)
    };
    outline.retain(|task| is_meant(&task.id));
    records.retain(|record| record.id.as_ref().is_some_and(is_meant));
    (
        JobRecords { outline, records, is_lagging, ..JobRecords::default() },
        errors.into_iter().next(),
    )
}

fn is_lagging(accounted: &[Record], controlled: &[Record]) -> bool {
    let freshest = if controlled.is_empty() { accounted } else { controlled };
    let now = jiff::Timestamp::now().as_second();
    let has_just_ended = freshest.iter().all(Record::has_ended)
        && freshest.iter().filter_map(|job| job.end).any(|end| (now - end).abs() < MAX_WAITS);
    let is_whole = |job: &Record| {
        job.workdir.is_some() && job.has_ended() && job.steps.iter().all(Record::has_ended)
    };
    has_just_ended && (accounted.is_empty() || !accounted.iter().all(is_whole))
}

/// Tasks that ended alike have the same.
pub type Ending = (&'static str, Option<(u64, u64)>, bool);

pub fn ending(task: &Outline) -> Ending {
    (task.state, task.exit, task.step_out_of_memory)
}

/// The jobs to ask about in full: some of each ending, the failures first.
fn sample(outline: &[Outline]) -> Vec<JobId> {
    let mut counts: HashMap<Ending, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for task in outline {
        let count = counts.entry(ending(task)).or_default();
        *count += 1;
        if *count <= MAX_EXAMINED {
            ranked.push((*count > 1, !task.failed(), *count, task));
        }
    }
    ranked.sort_by_key(|&(is_repeat, is_fine, count, _)| (is_repeat, is_fine, count));
    let one_task = |task: &Outline| JobId {
        tasks: task.indices().next().map(|index| index.to_string()),
        ..task.id.clone()
    };
    ranked.into_iter().take(MAX_EXAMINED).map(|(.., task)| one_task(task)).collect()
}
