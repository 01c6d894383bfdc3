//! What a job used, and the smaller request that would have done.

use crate::facts::{Job, Smaller};
use crate::slurm::Record;

const MINUTE: u64 = 60;
/// Shorter jobs are sampled too seldom, and are usually trials.
const LONG_ENOUGH_TO_JUDGE: u64 = 5 * MINUTE;
/// A job is idle if it used less than one CPU divided by this.
const IDLE_SHARE: u64 = 50;

pub fn add(job: &mut Job, record: &Record) {
    let rows = || std::iter::once(record).chain(&record.steps);
    let on_a_node = |row: &Record| {
        let nodes = row.request.nodes.unwrap_or(1).max(1);
        row.total_rss.map(|total| total / nodes).max(row.max_rss)
    };
    job.max_rss = rows().filter_map(on_a_node).max().filter(|size| *size > 0);
    let sampled = record.steps.iter().filter_map(|step| step.sampled_cpu_time);
    let sampled = sampled.reduce(u64::saturating_add);
    job.cpu_time = record.cpu_time.max(sampled).filter(|_| record.has_ended());
    // The time of processes that were killed can be lost, even from the samples. A sample of zero
    // is then no measurement.
    let was_seen_alive = |step: &Record| step.sampled_cpu_time > Some(0);
    job.idle = record.is("TIMEOUT")
        && record.steps.iter().any(was_seen_alive)
        && job.cpu_time.zip(job.elapsed).is_some_and(|(cpu, all)| cpu < all / IDLE_SHARE);
    if record.is("COMPLETED") && job.step.is_none() {
        job.smaller = smaller(job, record).unwrap_or_default();
    }
}

/// Only where at least half of the request would be saved, with room to spare.
fn smaller(job: &Job, record: &Record) -> Option<Smaller> {
    let elapsed = job.elapsed.filter(|elapsed| *elapsed >= LONG_ENOUGH_TO_JUDGE)?;
    let halves = |new: &u64, old: Option<u64>| old.is_some_and(|old| *new <= old / 2);
    let tasks = || record.steps.iter().filter_map(|step| step.request.ntasks);
    let is_one_task = job.nodes.unwrap_or(1) == 1
        && record.request.ntasks == Some(1)
        && tasks().all(|tasks| tasks == 1);
    // Steps may have run side by side, and a launcher's remote ranks are not counted at all.
    let peaks = record.steps.iter().filter_map(|step| step.total_rss.max(step.max_rss));
    let peak = peaks.reduce(u64::saturating_add).max(job.max_rss);
    let peak = peak.filter(|_| job.nodes.unwrap_or(1) == 1 && job.max_rss.is_some());
    let busy = job.cpu_time.filter(|cpu| *cpu > 0 && is_one_task);
    Some(Smaller {
        time: Some((elapsed * 3 / 2).next_multiple_of(15 * MINUTE))
            .filter(|time| halves(time, job.time_limit)),
        mem: peak
            .map(|peak| (peak.saturating_mul(3) / 2).next_multiple_of(1024))
            .filter(|mem| halves(mem, job.mem)),
        cpus: busy
            .map(|cpu| cpu.saturating_mul(3).div_ceil(2 * elapsed))
            .filter(|cpus| halves(cpus, job.cpus)),
    })
}
