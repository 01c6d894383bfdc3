//! A candidate to a [`Finding`]: its evidence, and its entry's text filled in.

use std::collections::BTreeSet;

use slurmdoc_index::template::Scope;
use slurmdoc_index::{Blame, Catalog, Kind};

use super::{evidence, other_cluster, text};
use crate::cause::{self, Candidate, Choice, Origin, Role};
use crate::facts::Frame;
use crate::log::{self, signs, stated};
use crate::report::{Evidence, Finding};
use crate::run::Run;
use crate::script::Submission;

const MAX_EVIDENCE: usize = 3;
const MAX_REPEATS_READ: usize = 50;
/// How far below an exception's first line a hit is still part of its message.
const MESSAGE_LINES: usize = 8;

/// All that the candidate's entry may name, but for its probes.
pub fn scope_for(chosen: &Candidate, run: &Run, choice: &Choice) -> Scope {
    let mut frame = frame_of(chosen);
    if let Some(frame) = frame.as_mut().filter(|it| it.is_in_batch_script()) {
        let others = repeats(chosen, choice).take(MAX_REPEATS_READ).filter_map(frame_of);
        let lines = others.filter(|it| it.file == frame.file).map(|it| it.line);
        let lines: BTreeSet<u64> = lines.filter(|&it| it != frame.line).collect();
        frame.other_lines = lines.into_iter().collect();
    }
    let mut scope = cause::scope_of(chosen, &run.logs, &choice.scope).with("frame", &frame);
    // Another line of the same message may name what the decisive one does not.
    let hits = repeats(chosen, choice).filter_map(Candidate::hit).take(MAX_EVIDENCE);
    for (name, text) in hits.flat_map(|hit| &hit.captures) {
        if !scope.knows(name) {
            scope = scope.with_capture_of(chosen.entry, name, text);
        }
    }
    // A log alone may name its job. That goes into commands, and is no record of Slurm's.
    let near = chosen.place().map_or(&[][..], |place| &place.log.lines[place.start.line..]);
    if !scope.knows("job.id")
        && let Some(id) = stated::job_id(near, &run.logs)
    {
        scope = scope.with_field("job", "id", &id);
    }
    scope
}

/// The matches of the same error, `chosen` among them.
fn repeats<'c, 'a>(
    chosen: &'c Candidate,
    choice: &'c Choice<'a>,
) -> impl Iterator<Item = &'c Candidate<'a>> {
    // One generic entry can stand for different errors.
    let shape = |it: &Candidate| {
        it.place()
            .filter(|_| it.entry.kind == Kind::Generic)
            .map(|at| signs::shape(&at.line().text))
    };
    let wanted = shape(chosen);
    choice.candidates.iter().filter(move |other| {
        other.entry.id == chosen.entry.id
            && other.role != Role::Dropped
            && other.hit().is_some()
            && (wanted.is_none() || shape(other) == wanted)
    })
}

pub(super) fn of(
    chosen: &Candidate,
    run: &Run,
    choice: &Choice,
    scope: &Scope,
    script: Option<&Submission>,
    catalog: &Catalog,
) -> Finding {
    let entry = chosen.entry;
    let mut finding = text::fill_in(entry, scope, script, catalog);
    if let Some(cluster) = &run.facts.site.cluster {
        other_cluster::aim(&mut finding, cluster);
    }
    let repeats: Vec<&Candidate> = repeats(chosen, choice).collect();
    let others = repeats.iter().copied().filter(|other| !std::ptr::eq(*other, chosen));
    let quote = |it: &Candidate| {
        let (place, matched) = (it.place()?, it.hit().map_or("", |hit| &hit.text));
        Some(evidence::quote(place.log, place.start.line, place.last_line, matched))
    };
    finding.evidence =
        [chosen].into_iter().chain(others).filter_map(quote).take(MAX_EVIDENCE).collect();
    let is_about_the_job = matches!(chosen.role, Role::Cause | Role::Consequence);
    if let Some(row) = run.job().and_then(|job| job.evidence.as_ref())
        && is_about_the_job
        && finding.evidence.is_empty()
    {
        let text = row.text.trim().to_owned();
        let (file, line, highlight) = (row.file.clone(), row.line, 0..text.len());
        finding.evidence.push(Evidence { file, line, end_line: line, text, highlight });
    }
    let places = || repeats.iter().filter_map(|it| it.place());
    finding.is_from_facts = matches!(chosen.origin, Origin::Facts);
    finding.count = repeats.len().max(1);
    finding.may_be_more = places().any(|place| !place.log.is_whole);
    finding.ranks = places().filter_map(|place| place.line().rank).collect();
    finding.ranks.sort_unstable();
    finding.ranks.dedup();
    finding.frame = frame_of(chosen);
    // An exception's class does not show whose code is at fault; where it was raised does.
    let has_stack = chosen.place().and_then(|it| it.traceback()).is_some_and(|it| it.depth > 0);
    let is_in_library = finding.frame.as_ref().map_or(has_stack, |frame| !frame.is_innermost);
    if entry.kind == Kind::Generic && finding.blame == Some(Blame::Code) && is_in_library {
        finding.blame = None;
    }
    if matches!(chosen.origin, Origin::Guess(_)) && chosen.role == Role::Cause {
        finding.id = None;
    }
    finding
}

/// The innermost frame of the user's own code at the candidate's message.
pub fn frame_of(candidate: &Candidate) -> Option<Frame> {
    let place = candidate.place()?;
    let (log, at) = (place.log, place.start.line);
    let mut lines = (at..=place.last_line).chain((at.saturating_sub(MESSAGE_LINES)..at).rev());
    let is_same_message = |line: usize| {
        line >= at || log.lines[line + 1..=at].iter().all(|line| !signs::is_from_outside(line))
    };
    match lines.find_map(|line| log.traceback_ending_at(line).filter(|_| is_same_message(line))) {
        Some(traceback) => traceback.user_frame.clone(),
        None => log::user_frame_near(&log.lines, at),
    }
}
