//! Says of each error whether the job ended on it, ran past it, or left no way to tell.

use std::collections::{HashMap, HashSet};

use slurmdoc_index::{Blame, Kind, Level};

use super::candidate::{Candidate, Ending, Force, Place, Position, Role, Survival};
use super::reason::Reason;
use super::timeline::{LineKind, MESSAGE_LINES, STRETCH_LINES, Timeline, Work};
use crate::log::signs::{self, Alarm};
use crate::run::Run;

/// An error that comes this often stands in a loop.
pub(super) const ROUNDS: usize = 4;

pub(super) fn judge(run: &Run, timeline: &Timeline, candidates: &mut [Candidate]) {
    // Backwards, since an error is judged by the failures that follow it.
    let mut failures: Vec<(Position, Kind)> = Vec::new();
    let mut has_failed = run.has_failed() == Some(true);
    for candidate in candidates.iter_mut().rev().filter(|it| it.is_fatal()) {
        if let Some(place) = candidate.place() {
            let fails_later = failures.last().is_some_and(|(at, _)| at.log == place.start.log);
            judge_fatal(candidate, &place, timeline, fails_later);
        }
        if candidate.is_fatal_error() && candidate.ending != Some(Ending::Job) {
            failures.extend(candidate.position().map(|at| (at, candidate.entry.kind)));
            has_failed |= candidate.survival != Survival::RanPast;
        }
    }

    let loops = failed_loops(timeline, candidates);
    for candidate in candidates.iter_mut().filter(|it| it.is_contender() && !it.is_fatal()) {
        let Some(place) = candidate.place() else { continue };
        // A launcher's summary closes a failure, whatever the script does next.
        let next = failures[..failures.partition_point(|(at, _)| *at > place.start)].last();
        let summary = next.filter(|(at, kind)| at.log == place.start.log && *kind == Kind::Symptom);
        let work = match summary {
            Some(&(summary, _)) => timeline.work_between(place.end(), summary),
            None => timeline.work_after(place.end()),
        };
        if loops.contains(&*place.line().text) {
            candidate.judge(Survival::Unknown, Reason::InEveryRound);
        } else if work != Work::None {
            run_past(candidate, Reason::WorkFollows);
        } else if has_failed || summary.is_some() {
            candidate.judge(Survival::Ended, Reason::FailureFollows);
        } else if candidate.is_guess() && run.has_failed() == Some(false) {
            leave_in_doubt(candidate, Reason::JobCompleted);
        } else {
            judge_last_words(candidate, &place, timeline);
        }
    }
    let repeated = repeated_until_cancelled(timeline, candidates);
    apply_endings(timeline, candidates);
    if let Some(error) = repeated {
        let error = &mut candidates[error];
        (error.role, error.survival) = (Role::Contender, Survival::Ended);
        error.reweigh(Force::Fatal, Reason::RepeatedUntilStopped);
    }
}

/// People cancel a job when they see it print one error again and again. Gives the first of those.
fn repeated_until_cancelled(timeline: &Timeline, candidates: &[Candidate]) -> Option<usize> {
    /// A hint may follow each message.
    const LINES_BETWEEN: usize = 2;
    let is_cancellation = |it: &Candidate| {
        it.is_contender() && it.ending == Some(Ending::Job) && it.entry.kind == Kind::Symptom
    };
    let end = candidates.iter().position(is_cancellation)?;
    let stop = candidates[end].position()?;
    if candidates[..end].iter().any(|it| it.is_fatal_error() && it.is_a_death()) {
        return None;
    }
    let is_error = |it: &Candidate| {
        matches!(it.role, Role::Contender | Role::Doubt)
            && it.force != Force::Harmless
            && it.entry.level == Level::Error
            && it.entry.kind != Kind::Symptom
            && !it.is_guess()
    };
    let errors = candidates[..end].iter().enumerate().filter(|(_, it)| is_error(it));
    let errors = errors.filter_map(|(at, it)| Some((at, it.place()?)));
    let errors: Vec<(usize, Place)> = errors.filter(|(_, it)| it.start.log == stop.log).collect();
    let &(last, place) =
        errors.last().filter(|(_, it)| stop.line <= it.last_line + 1 + LINES_BETWEEN)?;
    let alike =
        || errors.iter().filter(|(at, _)| candidates[*at].entry.id == candidates[last].entry.id);
    let repeats = alike().filter(|(_, it)| it.line().text == place.line().text).count();
    // A script's set-up often prints a few errors, after which its program works in silence.
    let is_grave = candidates[last].force == Force::Fatal
        || !timeline.has_work() && !signs::is_from_shell(place.line());
    let is_stuck = is_grave && alike().count() > 1;
    (repeats >= ROUNDS || is_stuck).then(|| alike().next().map(|(at, _)| *at))?
}

pub(super) fn leave_in_doubt(candidate: &mut Candidate, reason: Reason) {
    candidate.survival = Survival::Unknown;
    let is_error = candidate.entry.level == Level::Error || candidate.is_guess();
    candidate.decide(if is_error { Role::Doubt } else { Role::Note }, reason);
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
        Some(traceback) => !traceback.was_fatal && work >= Work::Some,
        // A program that never started did not go on.
        None if candidate.entry.is_named_by("tag:missing-program") => false,
        None => candidate.entry.blame == Some(Blame::Environment) && work == Work::Much,
    };
    if was_outlived && !fails_later || candidate.entry.level != Level::Error && work != Work::None {
        run_past(candidate, Reason::Outlived);
    } else if work == Work::Much || work == Work::Some && candidate.ending.is_none() {
        candidate.judge(Survival::RanPast, Reason::WorkFollows);
    } else if traceback.is_some_and(|it| !it.was_fatal)
        && !fails_later
        && has_sign_off(place, timeline)
    {
        candidate.judge(Survival::Unknown, Reason::OnlySignOffFollows);
    }
}

/// For an error that no work follows, in a job of which nothing else shows that it failed.
fn judge_last_words(candidate: &mut Candidate, place: &Place, timeline: &Timeline) {
    let mut below = place.log.lines[timeline.lines_after(place.end())].iter().take(MESSAGE_LINES);
    // A vague entry must not make light of a line that would be a guess without it.
    let is_loud = candidate.is_guess()
        || candidate.entry.kind == Kind::Generic && signs::alarm(place.line()) == Alarm::Marked;
    let has_sign_off = has_sign_off(place, timeline);
    let is_own_warning = has_sign_off && signs::is_python_warning(place.line().whole());
    if !is_loud && (is_own_warning || below.any(|line| signs::is_python_warning(line.whole()))) {
        run_past(candidate, Reason::ProgramStarted);
    } else if !is_loud && timeline.work_beside(place.start.log) != Work::None {
        leave_in_doubt(candidate, Reason::WorkElsewhere);
    } else if !is_loud && !signs::is_from_shell(place.line()) && timeline.resumes_after(place.end())
    {
        leave_in_doubt(candidate, Reason::Resumed);
    } else if has_sign_off {
        candidate.judge(Survival::Unknown, Reason::OnlySignOffFollows);
    }
}

fn has_sign_off(place: &Place, timeline: &Timeline) -> bool {
    let mut below = timeline.lines_after(place.end()).map(|line| Position { line, ..place.start });
    below.any(|at| matches!(timeline.kind(at), LineKind::Output | LineKind::Field))
}

/// The shell's messages about a command that failed in each round of a loop, where the job printed
/// little else. That little is the loop's own headings, and no work.
fn failed_loops<'a>(timeline: &Timeline, candidates: &[Candidate<'a>]) -> HashSet<&'a str> {
    let mut repeats: HashMap<&str, usize> = HashMap::new();
    let lines =
        candidates.iter().filter(|it| it.is_contender()).filter_map(|it| Some(it.place()?.line()));
    for line in lines.filter(|line| signs::is_from_shell(line)) {
        *repeats.entry(&line.text).or_default() += 1;
    }
    repeats
        .retain(|_, rounds| *rounds >= ROUNDS && timeline.all_output() < *rounds * STRETCH_LINES);
    repeats.into_keys().collect()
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

/// Whether Slurm stopped the step after this error. The job's status is then that of the tasks
/// which were stopped, and says nothing of the cause.
pub(super) fn ended_its_step(error: &Candidate, candidates: &[Candidate]) -> bool {
    let stops = candidates.iter().filter(|it| it.is_contender() && it.ending == Some(Ending::Step));
    let mut stops = stops.filter_map(Candidate::position);
    error.position().is_some_and(|own| stops.any(|stop| stop.log == own.log && stop > own))
}

/// Whether the job may have sat waiting, after this error, until it was stopped.
fn may_have_hung(error: &Candidate, timeline: &Timeline) -> bool {
    let has_work_beside =
        error.position().is_some_and(|at| timeline.work_beside(at.log) != Work::None);
    error.is_a_death() || error.traceback().is_none() && !has_work_beside
}
