//! Says of each error whether the job ended on it, ran past it, or left no way to tell.

use std::collections::HashMap;

use slurmdoc_index::{Blame, Kind, Level};

use super::candidate::{Candidate, Ending, Force, Place, Position, Role, Survival};
use super::reason::Reason;
use super::timeline::{LineKind, MESSAGE_LINES, Timeline, Work};
use crate::log::signs::{self, Alarm};
use crate::run::Run;

/// An error that comes this often, with output in between, stands in a loop.
pub(super) const ROUNDS: usize = 4;

pub(super) fn judge(run: &Run, timeline: &Timeline, candidates: &mut [Candidate]) {
    let in_every_round = last_of_loops(timeline, candidates);
    let is_failure = |it: &&Candidate| it.is_fatal_error() && it.ending != Some(Ending::Job);
    let failures: Vec<Option<Position>> =
        candidates.iter().filter(is_failure).map(Candidate::position).collect();
    for (at, candidate) in candidates.iter_mut().enumerate().filter(|(_, it)| it.is_contender()) {
        let Some(place) = candidate.place() else { continue };
        let below = failures.partition_point(|it| it.is_some_and(|it| it <= place.start));
        let next = failures.get(below).copied().flatten().filter(|it| it.log == place.start.log);
        if candidate.force == Force::Fatal {
            judge_fatal(candidate, &place, timeline, next.is_some());
            continue;
        }
        let has_failed = !failures.is_empty() || run.has_failed() == Some(true);
        let work = match next {
            Some(next) => timeline.work_between(place.end(), next),
            None => timeline.work_after(place.end()),
        };
        if in_every_round.contains(&at) && work != Work::None {
            candidate.judge(Survival::Unknown, Reason::InEveryRound);
        } else if work != Work::None {
            run_past(candidate, Reason::WorkFollows);
        } else if has_failed {
            candidate.judge(Survival::Ended, Reason::FailureFollows);
        } else {
            judge_last_words(candidate, &place, timeline);
        }
        if candidate.is_guess() && candidate.is_contender() && run.has_failed() == Some(false) {
            candidate.survival = Survival::Unknown;
            candidate.decide(Role::Doubt, Reason::JobCompleted);
        }
    }
    apply_endings(timeline, candidates);
}

fn run_past(candidate: &mut Candidate, reason: Reason) {
    candidate.survival = Survival::RanPast;
    candidate.decide(Role::Note, reason);
}

/// Work after a fatal error may be the script's next step, or output that sat in a buffer, so the
/// error still counts. It does not if the program that printed it plainly went on.
fn judge_fatal(candidate: &mut Candidate, place: &Place, timeline: &Timeline, fails_later: bool) {
    let work = timeline.work_after(place.end());
    // A logger prints an exception's message, and then its traceback.
    let traceback = place.traceback().or(place.log.traceback_starting_at(place.last_line + 1));
    let was_outlived = match traceback {
        Some(traceback) => traceback.was_caught && work >= Work::Some,
        None => candidate.entry.blame == Some(Blame::Environment) && work == Work::Much,
    };
    if was_outlived && !fails_later || candidate.entry.level != Level::Error && work != Work::None {
        run_past(candidate, Reason::Outlived);
    } else if work == Work::Much || work == Work::Some && candidate.ending.is_none() {
        candidate.judge(Survival::RanPast, Reason::WorkFollows);
    }
}

/// For an error that no work follows, in a job of which nothing else shows that it failed.
fn judge_last_words(candidate: &mut Candidate, place: &Place, timeline: &Timeline) {
    let (log, below) = (place.start.log, timeline.lines_after(place.end()));
    let mut next_lines = place.log.lines[below.clone()].iter().take(MESSAGE_LINES);
    let is_loud =
        candidate.entry.kind == Kind::Generic && signs::alarm(place.line()) == Alarm::Marked;
    let has_sign_off = below.clone().any(|line| {
        matches!(timeline.kind(Position { log, line }), LineKind::Output | LineKind::Field)
    });
    if candidate.is_guess() || is_loud {
        // It calls itself an error, which is more than work elsewhere can outweigh.
    } else if next_lines.any(|line| signs::is_python_warning(line.whole())) {
        return run_past(candidate, Reason::ProgramStarted);
    } else if timeline.work_beside(log) != Work::None {
        candidate.survival = Survival::Unknown;
        return candidate.decide(Role::Doubt, Reason::WorkElsewhere);
    }
    if has_sign_off {
        candidate.judge(Survival::Unknown, Reason::OnlySignOffFollows);
    }
}

/// The last of each error that came back in every round of a loop. What follows it is only the
/// rest of that round.
fn last_of_loops(timeline: &Timeline, candidates: &[Candidate]) -> Vec<usize> {
    let mut repeats: HashMap<(&str, usize), Vec<(usize, usize)>> = HashMap::new();
    for (at, candidate) in candidates.iter().enumerate().filter(|(_, it)| it.is_contender()) {
        if let Some(Position { log, line }) = candidate.position() {
            repeats.entry((&candidate.entry.id, log)).or_default().push((at, line));
        }
    }
    let last_of_loop = |((_, log), repeats): ((&str, usize), Vec<(usize, usize)>)| {
        let rounds = repeats.windows(2).map(|pair| pair[0].1..pair[1].1);
        let rounds: Vec<_> = rounds.filter(|it| timeline.output(log, it.clone()) > 0).collect();
        let (&(last, line), round) = (repeats.last()?, rounds.last()?.clone());
        // Past one more round, the rest must be no work by itself.
        let rest = timeline.lines_after(Position { log, line });
        let beyond = (rest.start + round.len()).min(rest.end)..rest.end;
        let is_to_the_end = timeline.work(log, beyond) == Work::None;
        (rounds.len() + 1 >= ROUNDS && timeline.work(log, round) < Work::Much && is_to_the_end)
            .then_some(last)
    };
    repeats.into_iter().filter_map(last_of_loop).collect()
}

/// A job that Slurm stopped was still running then, and what it printed next is teardown.
fn apply_endings(timeline: &Timeline, candidates: &mut [Candidate]) {
    let stands = |it: &&Candidate| it.is_contender() && it.survival != Survival::RanPast;
    let mut endings: Vec<_> = (candidates.iter().filter(stands))
        .filter_map(|it| Some((it.ending?, it.position(), it.id())))
        .collect();
    endings.dedup_by_key(|(ending, position, _)| (*ending, position.map(|it| it.log)));
    for (ending, stop, id) in endings {
        for candidate in candidates.iter_mut().filter(|it| it.is_contender() && it.ending.is_none())
        {
            let Some(own) = candidate.position() else { continue };
            let is_after = stop.is_some_and(|stop| stop.log == own.log && stop < own);
            match ending {
                Ending::Job if is_after => {
                    candidate.decide(Role::Consequence, Reason::Teardown(id.clone()))
                }
                // The task that failed first may print its own message after the step is stopped.
                Ending::Step if is_after && candidate.is_vague() => {
                    candidate.decide(Role::Consequence, Reason::Teardown(id.clone()))
                }
                Ending::Job if candidate.force == Force::Passing => {
                    run_past(candidate, Reason::StoppedLater(id.clone()))
                }
                Ending::Job | Ending::Program
                    if !is_after
                        && candidate.survival == Survival::Ended
                        && (ending == Ending::Program || !may_have_hung(candidate, timeline)) =>
                {
                    candidate.judge(Survival::Unknown, Reason::StoppedLater(id.clone()))
                }
                _ => {}
            }
        }
    }
}

/// Whether the job may have sat waiting, after this error, until it was stopped.
fn may_have_hung(error: &Candidate, timeline: &Timeline) -> bool {
    let has_work_beside =
        error.position().is_some_and(|at| timeline.work_beside(at.log) != Work::None);
    error.is_a_death() || error.traceback().is_none() && !has_work_beside
}
