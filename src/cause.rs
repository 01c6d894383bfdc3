//! A [`Run`] to its root cause, with a [`Reason`] for every decision. Nothing here touches files,
//! processes or terminals. docs/architecture.md follows one log through the steps.

mod candidate;
mod chain;
mod guess;
mod messages;
mod order;
mod reason;
mod runs;
mod sightings;
mod survival;
mod timeline;
mod usual;

use slurmdoc_index::template::Scope;
use slurmdoc_index::{Blame, Catalog, Entry, Kind, Level};

pub use candidate::{Candidate, Force, Origin, Role, Survival};
use reason::Reason;
pub use sightings::scope_of;
use timeline::Timeline;
use usual::UsualLines;

use crate::facts::{Job, LogFacts};
use crate::log::signs;
use crate::run::Run;

pub struct Choice<'a> {
    /// Those from the logs in the order in which they were printed, then the others.
    pub candidates: Vec<Candidate<'a>>,
    /// The facts, as entries see them.
    pub scope: Scope,
    /// Whether an entry fitted before those for a bare status were tried.
    pub is_explained: bool,
    /// Where nothing shows a failure, the lines that the user's source may yet show to be one.
    pub possible_last_words: Vec<Candidate<'a>>,
}

pub fn choose<'a>(run: &'a Run, catalog: &'a Catalog) -> Choice<'a> {
    choose_with(run, catalog, None)
}

/// `given` stands in for the run's facts, as in an entry's examples.
pub fn choose_with<'a>(run: &'a Run, catalog: &'a Catalog, given: Option<Scope>) -> Choice<'a> {
    let has_facts = given.is_some() || run.facts.says_anything();
    let mut scope = given.unwrap_or_else(|| Scope::of(&run.facts));
    let mut candidates = sightings::in_logs(run, catalog, &scope);
    let mut timeline = Timeline::new(&run.logs, &candidates);
    messages::weigh(&timeline, &mut candidates);
    runs::keep_last(run, &mut timeline, &mut candidates);

    // Accounting can lose the CPU time of a program that was killed, so work in a log outweighs it.
    let idle = run.job().is_some_and(|job| job.idle) && !timeline.has_work();
    let job = run.job().map(|job| Job { idle, ..job.clone() });
    if run.job().is_some_and(|job| job.idle != idle) {
        scope = scope.with("job", &job);
    }
    let log_facts = log_facts(run, &timeline);
    if log_facts != LogFacts::default() {
        scope = scope.with("log", &log_facts);
    }
    // Trying every condition would double the time of a plain log.
    if has_facts || log_facts.may_fire_entries() {
        sightings::add_from_facts(run, catalog, &scope, &mut candidates);
    }
    let usual = UsualLines::of(run.last_good.as_deref());
    usual.excuse(&mut candidates);
    candidates.extend(guess::unknown_errors(run, catalog, &timeline, &usual, &candidates));
    survival::judge(run, &timeline, &mut candidates);

    // A bare status is explained only once the logs have had their say.
    let leader = order::first(&candidates).map(|at| &candidates[at]);
    let is_explained = leader.is_some_and(|it| {
        !it.is_guess() && it.entry.kind != Kind::Symptom
            || survival::ended_its_step(it, &candidates)
    });
    let has_fatal_error = leader.is_some_and(|it| {
        it.hit().is_some() && it.is_fatal_error() && it.survival == Survival::Ended
    });
    if let Some(job) = job.filter(|job| !is_explained || has_fatal_error && job.live.is_some()) {
        let job =
            Job { unexplained: !is_explained, silent: leader.is_none(), has_fatal_error, ..job };
        scope = scope.with("job", &job);
        sightings::add_from_facts(run, catalog, &scope, &mut candidates);
    }
    if run.has_failed() == Some(true) && order::first(&candidates).is_none() {
        candidates.push(guess::last_line(run, catalog));
    }
    chain::settle(order::rank(&mut candidates), &timeline, &mut candidates);
    let is_open = run.has_failed().is_none() && candidates.iter().all(|it| it.role != Role::Cause);
    let possible_last_words = match is_open {
        true => guess::possible_last_words(run, catalog, &timeline, &candidates),
        false => Vec::new(),
    };
    Choice { candidates, scope, is_explained, possible_last_words }
}

fn log_facts(run: &Run, timeline: &Timeline) -> LogFacts {
    let logs = || run.logs.iter().enumerate();
    let later_run = logs().find(|&(index, _)| timeline.last_run(index).start > 0);
    LogFacts {
        empty: !run.logs.is_empty() && run.logs.iter().all(|log| log.lines.is_empty()),
        cut_short: run.logs.iter().find_map(|log| log.cut_short.clone()),
        last_run_line: later_run
            .map(|(index, log)| log.lines[timeline.last_run(index).start].number),
        shared_file: later_run.map(|(_, log)| log.name.clone()),
        last_command: run.logs.iter().rev().find_map(|log| log.last_traced_command()),
    }
}

impl<'a> Choice<'a> {
    pub fn cause(&self) -> Option<&Candidate<'a>> {
        self.candidates.iter().find(|it| it.role == Role::Cause)
    }

    /// Whether the job would still have the fault of `note` once the cause was mended.
    pub fn is_second_fault(&self, note: &Candidate) -> bool {
        let (Some(cause), Some(place)) = (self.cause(), note.place()) else { return false };
        let is_slip_in_script = note.force == Force::Fatal
            && (note.entry.kind, note.entry.blame) == (Kind::Cause, Some(Blame::Code))
            && signs::is_from_shell(place.line());
        // A program that got some way into its code had the environment that it needed.
        let was_needed = note.entry.is_named_by("tag:failed-activation")
            && note.survival == Survival::Ended
            && cause.traceback().is_none_or(|it| it.depth <= 1)
            && cause.position().is_some_and(|at| at.log == place.start.log && place.start < at);
        note.role == Role::Note && (is_slip_in_script || was_needed)
    }

    /// What a fault in the script could account for: the cause, or else Slurm's word that all
    /// went well.
    pub fn outcome(&self) -> impl Iterator<Item = &Candidate<'a>> {
        let has_cause = self.cause().is_some();
        self.candidates.iter().filter(move |it| match it.role {
            Role::Note => !has_cause && matches!(it.origin, Origin::Facts),
            role => role == Role::Cause,
        })
    }

    /// Takes the first of the possible last words after which the program `exits` for the cause.
    pub fn settle_last_words(&mut self, exits: impl Fn(&Candidate) -> bool) {
        let lines = std::mem::take(&mut self.possible_last_words);
        let Some(mut cause) = lines.into_iter().find(exits) else { return };
        self.candidates.retain(|it| !it.is_guess());
        for doubt in self.candidates.iter_mut().filter(|it| it.role == Role::Doubt) {
            doubt.role = Role::Note;
        }
        cause.survival = Survival::Ended;
        cause.decide(Role::Cause, Reason::ExitFollows);
        self.candidates.push(cause);
    }

    /// Takes the chain one step further back, to a fault that a check found in the script.
    pub fn blame_script(&mut self, check: &'a Entry) {
        let effects: Vec<&str> = self.outcome().map(|it| &*it.entry.id).collect();
        let is_effect = |it: &&mut Candidate| {
            it.role != Role::Dropped && effects.contains(&&*it.entry.id) && check.explains(it.entry)
        };
        for effect in self.candidates.iter_mut().filter(is_effect) {
            let is_error = effect.entry.level == Level::Error;
            let role = if is_error { Role::Consequence } else { Role::Dropped };
            effect.decide(role, Reason::ExplainedBy(check.id.clone()));
        }
        let mut cause = Candidate::new(check, Origin::Script);
        cause.decide(Role::Cause, Reason::FaultInScript);
        self.candidates.push(cause);
    }
}
