//! Finds the last run in a file that several runs appended to.

use slurmdoc_index::Kind;

use super::candidate::{Candidate, Ending, Force, Position, Role};
use super::reason::Reason;
use super::timeline::Timeline;
use crate::log::{Digest, Line, signs, stated};
use crate::run::Run;

/// Repeats closer than this come from ranks or a loop, not from runs.
const MIN_RUN_LINES: usize = 2;
/// What a run may print after its failure.
const MAX_LINES_AFTER_FAILURE: usize = 60;
const MAX_RUNS: usize = 50;
const BANNER_WORDS: [&str; 9] =
    ["start", "begin", "job", "run", "host", "node", "version", "load", "launch"];
const DATE_WORDS: &str =
    "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";

/// Drops the candidates of earlier runs. Tasks of an array that share a log are no runs.
pub(super) fn keep_last(run: &Run, timeline: &mut Timeline, candidates: &mut [Candidate]) {
    let is_failure = |it: &&Candidate| {
        it.is_contender() && (it.force == Force::Fatal || it.entry.kind == Kind::Cause)
    };
    for (log, digest) in run.logs.iter().enumerate().filter(|_| !run.is_array_task()) {
        // One job writes such a file, and it runs again only after Slurm has stopped it.
        let is_one_job = stated::is_named_after_a_job(digest);
        let ends_a_run = |it: &&Candidate| !is_one_job || it.ending == Some(Ending::Job);
        let failures = candidates.iter().filter(is_failure).filter(ends_a_run);
        let failures = failures.filter_map(Candidate::position);
        let failures: Vec<usize> = failures.filter(|at| at.log == log).map(|at| at.line).collect();
        let Some(line) = last_start(digest, &failures) else { continue };
        timeline.start_last_run(Position { log, line });
        let is_earlier = |it: &&mut Candidate| {
            it.role != Role::Dropped
                && it.position().is_some_and(|at| at.log == log && at.line < line)
        };
        for earlier in candidates.iter_mut().filter(is_earlier) {
            earlier.decide(Role::Dropped, Reason::EarlierRun);
        }
    }
}

/// A run starts where the file's first line comes again, soon after a failure.
fn last_start(log: &Digest, failures: &[usize]) -> Option<usize> {
    let first_failure = *failures.first()?;
    let banner_at = log
        .lines
        .iter()
        .take(first_failure)
        .position(|line| wording(line).contains(char::is_alphabetic))?;
    let banner = &log.lines[banner_at];
    let lower = wording(banner).to_ascii_lowercase();
    let is_shared = banner.rank.is_some() || lower.contains("task") || lower.contains("array");
    if is_shared
        || signs::is_echo(banner)
        || signs::is_warning(banner.whole())
        || signs::alarm(banner) != signs::Alarm::None
    {
        return None;
    }
    let undated = |text: &str| {
        let words = text.split(' ').filter(|word| word.len() != 3 || !DATE_WORDS.contains(word));
        signs::shape(&words.collect::<Vec<_>>().join(" "))
    };
    let shape = undated(wording(banner));
    let is_alike =
        |text: &str| text.len().abs_diff(wording(banner).len()) < 16 && undated(text) == shape;
    let repeats: Vec<usize> =
        (banner_at..log.lines.len()).filter(|&at| is_alike(wording(&log.lines[at]))).collect();
    let names_a_start =
        signs::words(&lower).any(|word| BANNER_WORDS.iter().any(|start| word.starts_with(start)));
    let is_date = !shape.contains(char::is_lowercase) && wording(banner).contains(':');
    let is_progress =
        shape.matches('#').count() > 1 && (!names_a_start || !log.is_whole) && !is_date;
    let is_heading = !names_a_start && wording(banner).chars().all(char::is_uppercase);
    // Runs differ in their dates and job ids; the rounds of a loop in a small number.
    let small_numbers = |&at: &usize| {
        let words = wording(&log.lines[at]).split([' ', ':', '=', '/', ',']);
        words.filter_map(|word| word.parse::<u8>().ok()).collect::<Vec<_>>()
    };
    let is_counter = banner.clock().is_none()
        && repeats.windows(2).any(|pair| small_numbers(&pair[0]) != small_numbers(&pair[1]));
    if is_progress
        || is_counter
        || is_heading
        || repeats.len() > MAX_RUNS
        || is_one_script(log, &repeats)
        || repeats.windows(2).any(|pair| pair[1] - pair[0] < MIN_RUN_LINES)
    {
        return None;
    }
    let follows_failure = |start: &usize| {
        failures.iter().any(|&at| at < *start && start - at <= MAX_LINES_AFTER_FAILURE)
    };
    repeats
        .iter()
        .any(follows_failure)
        .then(|| repeats.last().copied())
        .flatten()
        .filter(|&start| log.lines.len() - start >= MIN_RUN_LINES)
}

/// Whether one job's script is further on after a repeat of the banner than before it.
fn is_one_script(log: &Digest, repeats: &[usize]) -> bool {
    let place = |(at, line): (usize, &Line)| {
        let (job, rest) = line.text.split_once("/slurm_script: line ")?;
        let number: u32 = rest.split(':').next()?.parse().ok()?;
        Some((repeats.partition_point(|&start| start <= at), job.to_owned(), number))
    };
    let places: Vec<_> = log.lines.iter().enumerate().filter_map(place).collect();
    places.windows(2).any(|pair| {
        let [(part, job, number), (next_part, next_job, next_number)] = pair else { return false };
        part < next_part && job == next_job && number < next_number
    })
}

/// A line in brackets is all prefix, and has no text.
fn wording(line: &Line) -> &str {
    if line.text.is_empty() && signs::words(line.whole()).count() > 1 {
        line.whole()
    } else {
        &line.text
    }
}
