//! Errors that no entry knows: in each log, the line that most looks like the failure.

use std::sync::LazyLock;

use slurmdoc_index::{Catalog, Entry, Kind, Level};

use super::candidate::{Candidate, Force, Origin, Place, Position, Role};
use super::reason::Reason;
use super::survival::{ROUNDS, leave_in_doubt};
use super::timeline::{LineKind, MESSAGE_LINES, Timeline, Work};
use super::usual::UsualLines;
use crate::log::Digest;
use crate::log::signs::{self, Alarm};
use crate::run::Run;

/// The entries that hold the advice for an unknown failure, and for a line that may be none.
const UNRECOGNISED: &str = "log/unrecognised";
const DOUBTFUL: &str = "log/doubtful-line";

/// For a site that has disabled those.
static NO_ADVICE: LazyLock<Entry> =
    LazyLock::new(|| Entry { title: "no known cause fits".to_owned(), ..Entry::default() });

fn guess<'a>(id: &str, catalog: &'a Catalog, place: Option<Place<'a>>) -> Candidate<'a> {
    let entry = catalog.get(id).unwrap_or(&NO_ADVICE);
    Candidate { force: Force::Passing, ..Candidate::new(entry, Origin::Guess(place)) }
}

fn place_of(log: &Digest, start: Position) -> Place<'_> {
    // A bare `ERROR!` only announces the line below.
    let is_heading =
        signs::is_bare_mark(&log.lines[start.line]) && start.line + 1 < log.lines.len();
    Place { log, start, last_line: start.line + usize::from(is_heading) }
}

/// For a job that failed and left nothing that looks like an error.
pub(super) fn last_line<'a>(run: &'a Run, catalog: &'a Catalog) -> Candidate<'a> {
    let last = run.logs.iter().enumerate().rev().find_map(|(log, digest)| {
        Some(place_of(digest, Position { log, line: digest.lines.len().checked_sub(1)? }))
    });
    let mut candidate = guess(UNRECOGNISED, catalog, last);
    candidate.reasons.push(Reason::LastLine);
    candidate
}

/// Lines that are a failure only if the program that printed them then gave up: one that sounds
/// like an error, and the last of each log of a job that did no work.
pub(super) fn possible_last_words<'a>(
    run: &'a Run,
    catalog: &'a Catalog,
    timeline: &Timeline,
    known: &[Candidate<'a>],
) -> Vec<Candidate<'a>> {
    let doubtful = known.iter().filter(|it| it.is_guess()).filter_map(Candidate::place);
    let logs = run.logs.iter().enumerate().filter(|_| !timeline.has_work());
    let last = logs.filter_map(|(log, digest)| {
        Some(place_of(digest, Position { log, line: digest.lines.len().checked_sub(1)? }))
    });
    doubtful.chain(last).map(|place| guess(UNRECOGNISED, catalog, Some(place))).collect()
}

pub(super) fn unknown_errors<'a>(
    run: &'a Run,
    catalog: &'a Catalog,
    timeline: &Timeline,
    usual: &UsualLines,
    known: &[Candidate],
) -> Vec<Candidate<'a>> {
    let has_failed = run.has_failed() == Some(true);
    let in_log = |(index, log): (usize, &'a Digest)| {
        let own = || known.iter().filter(|it| it.position().is_some_and(|at| at.log == index));
        // What follows a launcher's summary is its debris.
        let is_last_failure = |it: &&Candidate| {
            it.is_fatal_error()
                && it.position().map(|at| timeline.work_after(at)) < Some(Work::Much)
        };
        let symptom = own().find(is_last_failure).and_then(Candidate::position);
        let end = symptom.unwrap_or(Position { log: index, line: log.lines.len() });
        // A script may go on to its next program, and the first one's last words still say why.
        let is_summary = |it: &&Candidate| it.is_fatal_error() && it.entry.kind == Kind::Symptom;
        let earlier = own().find(is_summary).and_then(Candidate::position);
        let above = |end: Position| most_alarming(log, end, timeline, usual, has_failed);
        let (reason, at) = above(end)
            .or_else(|| above(earlier?).filter(|it| it.0 == Reason::CallsItselfAnError))?;
        let doubt = match reason {
            _ if has_failed => None,
            Reason::OnlySoundsBad => Some(Reason::OnlySoundsBad),
            _ => is_routine(log, at, timeline).then_some(Reason::Routine),
        };
        let id = if doubt.is_some() { DOUBTFUL } else { UNRECOGNISED };
        let mut candidate = guess(id, catalog, Some(place_of(log, at)));
        let is_weak =
            reason != Reason::CallsItselfAnError || log.starts_unfinished_traceback(at.line);
        let says_more = |it: &&Candidate| says_more(it, at, is_weak, known, timeline);
        if let Some(better) = known.iter().find(says_more) {
            candidate.decide(Role::Dropped, Reason::KnownErrorSaysMore(better.id()));
        } else if let Some(doubt) = doubt {
            leave_in_doubt(&mut candidate, doubt);
        } else {
            candidate.reasons.push(reason);
        }
        Some(candidate)
    };
    run.logs.iter().enumerate().filter_map(in_log).collect()
}

/// Whether a known error makes the guess at `at` needless.
fn says_more(
    error: &Candidate,
    at: Position,
    is_weak: bool,
    known: &[Candidate],
    timeline: &Timeline,
) -> bool {
    /// A line this close below an error belongs to its message.
    const SAME_MESSAGE_LINES: usize = 3;
    let Some(place) = error.place().filter(|_| error.is_contender()) else { return false };
    let has_effects =
        || known.iter().any(|it| it.role != Role::Dropped && error.entry.explains(it.entry));
    let is_near = place.start.log == at.log && timeline.work_between(place.end(), at) == Work::None;
    match error.force {
        _ if error.entry.level != Level::Error => false,
        Force::Fatal => is_weak && (is_near || timeline.work_after(place.end()) < Work::Much),
        _ if error.entry.kind == Kind::Symptom => false,
        _ => {
            is_near && (is_weak || at.line <= place.last_line + SAME_MESSAGE_LINES || has_effects())
        }
    }
}

/// The first of the most alarming lines above `end` that no work follows.
fn most_alarming(
    log: &Digest,
    end: Position,
    timeline: &Timeline,
    usual: &UsualLines,
    has_failed: bool,
) -> Option<(Reason, Position)> {
    const STRONGEST_FIRST: [Reason; 3] =
        [Reason::CallsItselfAnError, Reason::Complains, Reason::OnlySoundsBad];
    let above = (timeline.last_run(end.log).start..end.line).rev();
    let above = above.map(|line| Position { line, ..end });
    let judge = |at: Position| {
        let line = &log.lines[at.line];
        // Programs give up with `name: why`, in words of their own.
        let is_last_word = has_failed && timeline.output(at.log, at.line + 1..end.line) == 0;
        let reason = match timeline.kind(at) {
            _ if log.starts_unfinished_traceback(at.line) => Reason::CallsItselfAnError,
            _ if usual.has(line) => return None,
            LineKind::Alarming(_) if is_detail_of_warning(log, at.line) => return None,
            LineKind::Alarming(Alarm::Marked) => Reason::CallsItselfAnError,
            _ if signs::is_data(&line.text) => return None,
            LineKind::Alarming(_) if signs::is_signed(line) => Reason::Complains,
            LineKind::Alarming(_) => Reason::OnlySoundsBad,
            LineKind::Output | LineKind::Field if is_last_word && signs::is_signed_prose(line) => {
                Reason::Complains
            }
            _ => return None,
        };
        Some((reason, at))
    };
    let lines = above.take_while(|&at| timeline.work_between(at, end) == Work::None);
    let strength = |reason: &Reason| STRONGEST_FIRST.iter().position(|it| it == reason);
    lines.filter_map(judge).min_by_key(|(reason, at)| (strength(reason), *at))
}

fn is_detail_of_warning(log: &Digest, at: usize) -> bool {
    let mut above = log.lines[..at].iter().rev().take(MESSAGE_LINES);
    let heading = above.find(|line| line.indent == 0).filter(|_| log.lines[at].indent > 0);
    heading.is_some_and(|line| signs::is_warning(line.whole()))
}

/// The job printed the same line several times, and went on after each.
fn is_routine(log: &Digest, at: Position, timeline: &Timeline) -> bool {
    let own = &log.lines[at.line];
    let shape = signs::shape(&own.text);
    let is_repeat = |&line: &usize| {
        matches!(timeline.kind(Position { line, ..at }), LineKind::Alarming(_))
            && log.lines[line].rank == own.rank
            && signs::shape(&log.lines[line].text) == shape
    };
    let repeats: Vec<usize> = timeline.last_run(at.log).filter(is_repeat).collect();
    repeats.windows(2).filter(|it| timeline.output(at.log, it[0]..it[1]) > 0).count() >= ROUNDS
}
