//! Slurm's own output inside a log or a paste.

use crate::facts::Row;
use crate::log::{Digest, Line};
use crate::slurm::paste::{self, Paste};
use crate::slurm::{Outline, Record};

/// With more other text than this, it is a log in which a job happened to list the queue.
const MAX_OTHER_LINES: usize = 60;
const MAX_REPORTS: usize = 8;

/// A waiting job, if the only line could be a reason copied out of squeue's last column.
pub(super) fn pending_reason(logs: &[Digest]) -> Option<Record> {
    let [log] = logs else { return None };
    let [line] = &log.lines[..] else { return None };
    let row = Row { file: log.name.clone(), line: line.number, text: line.text.to_string() };
    paste::pending_for(&line.text, row)
}

/// What looks like a prefix may be a table's first column, so the whole lines are tried first.
fn read(log: &Digest) -> Paste {
    let readings: [fn(&Line) -> &str; 2] = [Line::whole, |line| &line.text];
    let has_start =
        |text: &fn(&Line) -> &str| log.lines.iter().any(|it| paste::may_start(text(it)));
    let read = |text: fn(&Line) -> &str| {
        paste::read(log.lines.iter().map(|it| (it.number, text(it))), &log.name)
    };
    let found = readings.into_iter().filter(has_start).map(read).find(|it| !it.jobs.is_empty());
    found.unwrap_or_else(|| Paste { other_lines: log.lines.len(), ..Paste::default() })
}

/// The jobs that the logs describe, the worst first, one for each way of faring. Their lines are
/// blanked, since a row that says FAILED is no error message.
pub(super) fn take_records(logs: &mut [Digest]) -> Vec<Record> {
    let mut records = Vec::new();
    let mut other_lines = 0;
    for log in logs.iter_mut() {
        let found = read(log);
        // Someone who pastes a whole session ends on the answer that they ask about.
        let is_last =
            found.jobs.len() == 1 && found.lines.last() == log.lines.last().map(|it| &it.number);
        other_lines += if is_last && found.jobs[0].is("PENDING") { 0 } else { found.other_lines };
        if !found.jobs.is_empty() {
            log.blank(|line| found.lines.binary_search(&line.number).is_ok());
        }
        records.extend(found.jobs);
    }
    if other_lines > MAX_OTHER_LINES {
        // A site's epilog describes the job itself; a table of several is about others.
        records.retain(|record| !record.is("PENDING"));
        if records.len() > 1 {
            records.clear();
        }
    }
    // A job that prints its own record is running then, however it ends.
    if other_lines > 1 {
        records.iter_mut().filter(|record| record.is("RUNNING")).for_each(|job| job.state = None);
    }
    let has_failed = |record: &Record| {
        record.steps.iter().any(|step| step.is("OUT_OF_MEMORY"))
            || (record.has_ended() && !record.is("COMPLETED"))
    };
    // Of equals the last is the latest, and likeliest to be meant.
    records.reverse();
    records.sort_by_key(|job| (!has_failed(job), job.is("CANCELLED"), !job.is("PENDING")));
    let mut seen = std::collections::HashSet::new();
    records.retain(|job| {
        let step_ran_out = Outline::of(job).is_some_and(|outline| outline.step_out_of_memory);
        seen.insert((job.state, job.exit, job.reason.clone(), step_ran_out))
    });
    records.truncate(MAX_REPORTS);
    records
}
