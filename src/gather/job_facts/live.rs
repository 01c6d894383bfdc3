//! How a running job is doing: the age and rhythm of its logs, and what it is using.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use crate::facts::{Job, Live, Row};
use crate::log::{Digest, Pace, signs, stamps};
use crate::slurm::{Record, Sample, Slurm};

/// A shorter silence is never a hang, and a younger job is still starting up.
const LONG_ENOUGH: u64 = 5 * 60;
/// A line is overdue after this many of the log's usual gaps.
const OVERDUE_GAPS: u64 = 10;
/// A log has printed steadily once one kind of line has come this often.
const STEADY_LINES: u64 = 10;
/// sstat counts whole seconds of CPU time.
const BETWEEN_SAMPLES: Duration = Duration::from_secs(5);

/// Two samples of all of a job's running tasks, each taken when it is first needed.
#[derive(Default)]
pub struct Samples([OnceCell<Sample>; 2]);

impl Samples {
    fn take(&self, which: usize, slurm: &Slurm, tasks: &[Record]) -> &Sample {
        self.0[which].get_or_init(|| {
            if let Some(first) = self.0[0].get() {
                sleep(BETWEEN_SAMPLES.saturating_sub(first.taken.elapsed()));
            }
            let running = tasks.iter().filter(|task| task.is("RUNNING"));
            slurm.sample(&running.filter_map(|task| task.raw_id).collect::<Vec<_>>())
        })
    }
}

pub fn learn_from_logs(job: &mut Job, record: &Record, logs: &[Digest]) {
    let now = jiff::Zoned::now();
    let elapsed = job.elapsed.unwrap_or(0);
    let mut live = Live {
        raw_id: record.raw_id,
        time_left: job.time_limit.map(|limit| limit.saturating_sub(elapsed)),
        is_batch: record.stdout.is_some(),
        is_settled: elapsed >= LONG_ENOUGH,
        ..Live::default()
    };
    let written = |log: &Digest| Some(Path::new(&log.name).metadata().ok()?.mtime());
    let dated = logs.iter().filter_map(|log| Some((written(log)?, log)));
    if let Some((written, log)) = dated.max_by_key(|(at, log)| (!log.lines.is_empty(), *at)) {
        let quiet = u64::try_from(now.timestamp().as_second() - written).unwrap_or(0).min(elapsed);
        live.quiet = Some(quiet);
        if let Some(last) = log.lines.last() {
            let shape = signs::wording(&last.text);
            let beats =
                log.lines.iter().filter(|it| signs::wording(&it.text) == shape).count() as u64;
            // Of a large log, only a part was kept.
            let lines = if beats > 1 && log.is_whole { beats } else { last.number.max(beats) };
            live.rhythm = Some((elapsed - quiet) / lines.max(1));
            live.was_steady = beats >= STEADY_LINES;
            live.last_line = Some(last.text.to_string());
        }
        live.is_overdue = quiet >= LONG_ENOUGH.max(OVERDUE_GAPS * live.rhythm.unwrap_or(0));
        if let Some(last) = log.lines.last().filter(|_| live.is_overdue) {
            job.evidence = Some(Row {
                file: log.name.clone(),
                line: last.number,
                text: last.text.to_string(),
            });
        }
    }
    let lines: Vec<_> = logs.iter().map(|log| &log.lines[..]).collect();
    let end = stamps::moment(&now.strftime("%F %T").to_string());
    job.progress = Pace::of(&lines, end, job.elapsed).progress;
    job.live = Some(live);
}

/// The second sample costs seconds, so it is taken only where a standstill would mean something.
pub fn learn_from_samples(
    job: &mut Job,
    slurm: &Slurm,
    tasks: &[Record],
    samples: &Samples,
) -> Option<()> {
    let live = job.live.as_mut()?;
    let first = samples.take(0, slurm, tasks);
    let before = first.jobs.get(&live.raw_id?)?;
    live.mem = Some(before.mem);
    let may_be_idle = live.quiet.is_none_or(|quiet| quiet >= LONG_ENOUGH);
    let is_mostly_unused = job.cpus > Some(1) && before.cpu_seconds < job.elapsed? * job.cpus? / 2;
    if !live.is_settled || !(may_be_idle || is_mostly_unused || before.gpu == Some(0)) {
        return None;
    }
    let second = samples.take(1, slurm, tasks);
    // A job whose steps came or went is at work, but by how much is lost with them.
    let after = second.jobs.get(&live.raw_id?).filter(|after| after.steps == before.steps)?;
    let seconds = second.taken.duration_since(first.taken).as_secs_f64();
    let used = after.cpu_seconds.checked_sub(before.cpu_seconds)?;
    live.busy_cpus = Some(used as f64 / seconds);
    live.mean_cpus = Some(after.cpu_seconds as f64 / job.elapsed? as f64);
    live.moves_data = Some(after.traffic > before.traffic + 1);
    live.gpu_use = before.gpu.max(after.gpu);
    Some(())
}
