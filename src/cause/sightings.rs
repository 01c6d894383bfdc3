//! The entries that fire: their conditions hold, they are no quotation, and they win their line.

use std::cmp::Reverse;
use std::collections::HashMap;

use slurmdoc_index::template::Scope;
use slurmdoc_index::{Catalog, Entry, Kind, Level, Signature};

use super::candidate::{Candidate, Ending, Force, Origin, Place, Position, Role};
use super::reason::Reason;
use crate::log::{Captures, Digest, Hit, Match, signs};
use crate::run::Run;

/// For each of an entry's `context` patterns, its matches in order.
struct Context(Vec<Vec<(Position, Captures)>>);

impl Context {
    fn of(entry: &Entry, logs: &[Digest]) -> Context {
        Context::of_patterns(entry.context.iter(), logs)
    }

    /// Only what decides whether the entry fires and what it ends, as most entries go on to lose.
    fn for_conditions(entry: &Entry, logs: &[Digest]) -> Context {
        let names = || entry.when.iter().chain(&entry.ends).flat_map(|it| &it.names);
        let is_read = |pattern: &&Signature| names().any(|name| pattern.captures(name));
        Context::of_patterns(entry.context.iter().filter(is_read), logs)
    }

    fn of_patterns<'a>(patterns: impl Iterator<Item = &'a Signature>, logs: &[Digest]) -> Context {
        let matches = |pattern: &Signature| {
            let found = logs.iter().enumerate().flat_map(|(log, digest)| {
                // A space may stand for a wrap, but no message wraps into one of the shell's.
                let is_one_message = |it: &Match| {
                    it.first == it.last
                        || pattern.source.contains("\\n")
                        || !signs::is_from_shell(&digest.lines[it.last])
                };
                let found = digest.find(pattern).into_iter().filter(is_one_message);
                found.map(move |it| (Position { log, line: it.first }, it.captures))
            });
            let mut found: Vec<_> = found.collect();
            found.sort_by_key(|(position, _)| *position);
            found.dedup_by_key(|(position, _)| *position);
            found
        };
        Context(patterns.map(matches).collect())
    }

    fn scope(&self, candidate: &Candidate, facts: &Scope) -> Scope {
        let own = candidate.position();
        let nearest = self.0.iter().filter_map(|found| {
            let in_own_log = own.and_then(|own| {
                let after = found.partition_point(|(position, _)| *position < own);
                let beside = found[after.saturating_sub(1)..].iter().take(2);
                let beside = beside.filter(|(position, _)| position.log == own.log);
                beside.min_by_key(|(position, _)| position.line.abs_diff(own.line))
            });
            in_own_log.or(found.last())
        });
        // Of two patterns that capture the same name, the nearer has the last word.
        let distance = |at: &Position| match own {
            Some(own) if own.log == at.log => own.line.abs_diff(at.line),
            _ => usize::MAX,
        };
        let mut nearest: Vec<_> = nearest.collect();
        nearest.sort_by_key(|(at, _)| Reverse(distance(at)));
        let nearest = nearest.into_iter().map(|(_, captures)| captures);
        let captures = nearest.chain(candidate.hit().map(|hit| &hit.captures)).flatten();
        captures.fold(facts.clone(), |scope, (name, text)| {
            scope.with_capture_of(candidate.entry, name, text)
        })
    }
}

/// The facts, the captures of the nearest context, and the candidate's own captures.
pub fn scope_of(candidate: &Candidate, logs: &[Digest], facts: &Scope) -> Scope {
    Context::of(candidate.entry, logs).scope(candidate, facts)
}

fn is_vetoed(entry: &Entry, logs: &[Digest]) -> bool {
    entry.unless.iter().any(|pattern| logs.iter().any(|log| !log.find(pattern).is_empty()))
}

fn ending(entry: &Entry, scope: &Scope) -> Option<Ending> {
    match entry.ends.as_ref()?.value(scope)?.as_str()? {
        "job" => Some(Ending::Job),
        "step" => Some(Ending::Step),
        "program" => Some(Ending::Program),
        _ => None,
    }
}

pub(super) fn in_logs<'a>(run: &'a Run, catalog: &'a Catalog, facts: &Scope) -> Vec<Candidate<'a>> {
    // A flood repeats one message thousands of times.
    let mut contexts: HashMap<&str, (bool, Context)> = HashMap::new();
    let mut conditions: HashMap<(&str, &Captures), (bool, Option<Ending>)> = HashMap::new();
    let mut candidates = Vec::new();
    for (index, log) in run.logs.iter().enumerate() {
        let first_own = candidates.len();
        for hit in &log.hits {
            let entry = catalog.entry(hit.entry);
            let start = Position { log: index, line: hit.first };
            let place = Place { log, start, last_line: hit.last.max(hit.first) };
            let mut candidate = Candidate::new(entry, Origin::Match(place, hit));
            let accident = (is_quoted(&place, hit).then_some(Reason::Quoted))
                .or_else(|| is_scattered(&candidate, hit).then_some(Reason::Scattered));
            if let Some(reason) = accident {
                candidate.decide(Role::Dropped, reason);
                candidates.push(candidate);
                continue;
            }
            let (is_vetoed, context) = contexts.entry(&entry.id).or_insert_with(|| {
                (is_vetoed(entry, &run.logs), Context::for_conditions(entry, &run.logs))
            });
            let judge = || {
                let scope = context.scope(&candidate, facts);
                (entry.when.as_ref().is_none_or(|when| when.holds(&scope)), ending(entry, &scope))
            };
            let holds;
            (holds, candidate.ending) = match entry.when.is_some() || entry.ends.is_some() {
                true => *conditions.entry((&entry.id, &hit.captures)).or_insert_with(judge),
                false => (true, None),
            };
            if *is_vetoed || !holds {
                let reason = if *is_vetoed { Reason::Vetoed } else { Reason::ConditionFails };
                candidate.decide(Role::Dropped, reason);
            }
            candidates.push(candidate);
        }
        keep_winners(&mut candidates[first_own..]);
    }
    candidates
}

fn is_quoted(place: &Place, hit: &Hit) -> bool {
    // A match that starts in a stack and ends in its exception has used the stack on purpose.
    let is_about_the_stack = hit.last > hit.first
        && place.log.traceback_ending_at(hit.last).is_some()
        && hit.text.contains('\n');
    (signs::is_echo(place.line()) || signs::is_advice(place.before(hit))) && !is_about_the_stack
}

/// Enough text holds the words of any loose signature.
fn is_scattered(candidate: &Candidate, hit: &Hit) -> bool {
    candidate.is_vague()
        && candidate.force == Force::Passing
        && hit.text.lines().any(signs::is_data)
}

/// Adds the entries that facts fire, but for those that facts have fired already.
pub(super) fn add_from_facts<'a>(
    run: &Run,
    catalog: &'a Catalog,
    scope: &Scope,
    candidates: &mut Vec<Candidate<'a>>,
) {
    let holds = |entry: &&Entry| {
        entry.fact_condition().is_some_and(|when| when.holds(scope)) && !is_vetoed(entry, &run.logs)
    };
    let mut fired: Vec<&Entry> = catalog.fired_by_facts(scope).filter(holds).collect();
    fired.sort_by_key(|entry| (entry.level, entry.kind == Kind::Generic, !entry.from_site));
    let is_from_facts = |it: &Candidate| matches!(it.origin, Origin::Facts);
    for &entry in &fired {
        if !candidates.iter().any(|it| is_from_facts(it) && it.entry.id == entry.id) {
            let ending = ending(entry, scope);
            candidates.push(Candidate { ending, ..Candidate::new(entry, Origin::Facts) });
        }
    }
    for candidate in
        candidates.iter_mut().filter(|it| is_from_facts(it) && it.role != Role::Dropped)
    {
        if let Some(special) = fired.iter().find(|other| other.refines(candidate.entry)) {
            candidate.decide(Role::Dropped, Reason::RefinedBy(special.id.clone()));
        }
    }
}

/// Leaves one candidate on any text. `candidates` are of one log, in order.
fn keep_winners(candidates: &mut [Candidate]) {
    let live = candidates.iter().enumerate().filter(|(_, it)| it.role != Role::Dropped);
    let live: Vec<(usize, Place)> = live.filter_map(|(at, it)| Some((at, it.place()?))).collect();
    let mut overlaps = Vec::new();
    for (index, &(at, place)) in live.iter().enumerate() {
        // A harmless line in the middle of a longer message does not make that message harmless.
        let is_rival = |(other, theirs): &&(usize, Place)| {
            (theirs.line().rank == place.line().rank || theirs.line().rank.is_none())
                && (candidates[*other].force != Force::Harmless || theirs.start == place.start)
        };
        let later = live[index + 1..].iter().take_while(|(_, it)| it.start <= place.end());
        overlaps.extend(later.filter(is_rival).map(|&(other, _)| (at, other)));
    }
    // Refinement first, so that an entry which has lost cannot beat a third.
    for (special, general) in overlaps.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        if candidates[special].entry.refines(candidates[general].entry)
            && candidates[general].role != Role::Dropped
        {
            let reason = Reason::RefinedBy(candidates[special].id());
            candidates[general].decide(Role::Dropped, reason);
        }
    }
    let is_refined: Vec<bool> = candidates.iter().map(|it| it.role == Role::Dropped).collect();
    for (a, b) in overlaps {
        let (first, second) = (&candidates[a], &candidates[b]);
        let a_wins =
            is_refined[b] || !is_refined[a] && merit(first, second) >= merit(second, first);
        let (winner, loser) = if a_wins { (a, b) } else { (b, a) };
        if candidates[loser].role != Role::Dropped {
            let reason = Reason::LostLineTo(candidates[winner].id());
            candidates[loser].decide(Role::Dropped, reason);
        }
        let Candidate { entry: lost, ending, .. } = candidates[loser];
        let winner = &mut candidates[winner];
        winner.ending = winner.ending.or(ending);
        if winner.entry.kind == Kind::Generic
            && winner.force == Force::Passing
            && (lost.fatal && lost.level == Level::Error && lost.kind != Kind::Harmless)
        {
            winner.reweigh(Force::Fatal, Reason::SharesFatalText);
        }
    }
}

fn merit(candidate: &Candidate, rival: &Candidate) -> impl Ord + use<> {
    let entry = candidate.entry;
    let is_harmless = entry.kind == Kind::Harmless;
    let kind = (is_harmless, entry.kind == Kind::Cause, entry.kind == Kind::Symptom);
    // A site may know better than a built-in entry that a line is fatal, or that it is not.
    let overrules = entry.from_site
        && (is_harmless || entry.kind == Kind::Cause && rival.entry.kind == Kind::Harmless);
    // What a capture takes could be anything, so it does not make a match more exact.
    let length = candidate.hit().map_or(0, |hit| {
        hit.text.len().saturating_sub(hit.captures.iter().map(|(_, text)| text.len()).sum())
    });
    let is_linked =
        entry.explains.iter().any(|link| !link.ends_with('*') && rival.entry.is_named_by(link));
    (overrules, kind, entry.from_site, entry.when.is_some(), is_linked, length)
}
