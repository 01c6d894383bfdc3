//! The one order of everything that might be the cause.

use std::cmp::Reverse;
use std::collections::HashMap;

use slurmdoc_index::{Kind, Level};

use super::candidate::{Candidate, Ending, Force, Position, Survival};
use super::reason::Reason;
use crate::log::signs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Tier {
    Fatal,
    FatalInDoubt,
    DeathOfAStep,
    LastWords,
    FatalRunPast,
    Symptom,
    SymptomRunPast,
    NoError,
}

/// Candidates are compared field by field, and the least wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    tier: Tier,
    /// Each log puts one forward: the first of a failure, or the last of several that were run past.
    is_follower: bool,
    vagueness: (bool, bool),
    /// A fact says how the job ended; a log can say why.
    is_fact: bool,
    index: usize,
}

impl Tier {
    fn of(candidate: &Candidate) -> Tier {
        let is_symptom =
            candidate.entry.kind == Kind::Symptom && candidate.ending != Some(Ending::Job);
        match (candidate.force, candidate.survival) {
            _ if candidate.entry.level != Level::Error => Tier::NoError,
            (_, Survival::RanPast) if is_symptom => Tier::SymptomRunPast,
            _ if is_symptom => Tier::Symptom,
            (Force::Fatal, Survival::Ended) => Tier::Fatal,
            (Force::Fatal, Survival::Unknown) => Tier::FatalInDoubt,
            (Force::Fatal, _) if candidate.is_a_death() => Tier::DeathOfAStep,
            (Force::Fatal, _) => Tier::FatalRunPast,
            _ => Tier::LastWords,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Tier::Fatal => "is a fatal error that the job ended on",
            Tier::FatalInDoubt => "is a fatal error that the job may have survived",
            Tier::DeathOfAStep => "killed a program, although the job went on",
            Tier::LastWords => "is an error that no work follows",
            Tier::FatalRunPast => "is a fatal error, although work follows",
            Tier::Symptom => "is a symptom that the job ended on",
            Tier::SymptomRunPast => "is a symptom, although work follows",
            Tier::NoError => "is no error, but all there is to say",
        }
    }
}

impl Key {
    fn advantage_over(&self, other: &Key) -> &'static str {
        match () {
            () if self.tier != other.tier => self.tier.name(),
            () if self.is_follower != other.is_follower => "leads that failure",
            () if self.vagueness != other.vagueness => "is more specific",
            () if self.is_fact != other.is_fact => "is from a log, which says more than a status",
            () => "comes first",
        }
    }
}

fn keys(candidates: &[Candidate]) -> Vec<Key> {
    let contends =
        |it: &Candidate| it.is_contender() && (it.is_fatal() || it.entry.level == Level::Error);
    let mut groups: HashMap<(Tier, Option<usize>), Vec<usize>> = HashMap::new();
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, it)| contends(it)) {
        let log = candidate.position().map(|at| at.log);
        groups.entry((Tier::of(candidate), log)).or_default().push(index);
    }
    let mut keys = Vec::new();
    for ((tier, log), group) in groups {
        let leader = log.map(|_| leader(tier, &group, candidates));
        keys.extend(group.iter().map(|&index| Key {
            tier,
            is_follower: leader.is_some_and(|leader| leader != index),
            vagueness: vagueness(&candidates[index]),
            is_fact: log.is_none(),
            index,
        }));
    }
    keys
}

/// A symptom says least, and then an errno, a signal or a guess.
fn vagueness(candidate: &Candidate) -> (bool, bool) {
    (candidate.entry.kind == Kind::Symptom, candidate.is_vague() || candidate.is_guess())
}

/// Of the candidates of one tier in one log.
fn leader(tier: Tier, group: &[usize], candidates: &[Candidate]) -> usize {
    let all = || group.iter().copied();
    if tier != Tier::LastWords {
        // Slurm's word that it stopped the job may come before its reason.
        let first = all().min_by_key(|&at| (candidates[at].entry.kind == Kind::Symptom, at));
        return odd_rank_out(group, candidates).or(first).unwrap_or_default();
    }
    // A guess that is still standing lies below the known errors, and apart from them.
    let lateness = |&at: &usize| -> (bool, bool, Reverse<Option<Position>>) {
        let it = &candidates[at];
        (!it.is_guess(), it.entry.kind == Kind::Generic, Reverse(it.position()))
    };
    let last = all().min_by_key(lateness).unwrap_or_default();
    all().find(|&at| candidates[at].entry.id == candidates[last].entry.id).unwrap_or(last)
}

/// When several ranks say one vague thing and a single rank another, the single one started it.
fn odd_rank_out(group: &[usize], candidates: &[Candidate]) -> Option<usize> {
    let said = |at: usize| {
        let line = candidates[at].place()?.line();
        Some((at, line.rank?, signs::shape(&line.text)))
    };
    let (.., common) =
        said(group[0]).filter(|_| candidates[group[0]].entry.kind == Kind::Generic)?;
    let (crowd, others): (Vec<_>, Vec<_>) =
        group.iter().filter_map(|&at| said(at)).partition(|(.., shape)| *shape == common);
    let &(odd, odd_rank, _) = others.first()?;
    let is_alone = others.iter().all(|&(_, rank, _)| rank == odd_rank)
        && crowd.iter().all(|&(_, rank, _)| rank != odd_rank);
    (crowd.len() > 1 && is_alone).then_some(odd)
}

pub(super) fn first(candidates: &[Candidate]) -> Option<usize> {
    keys(candidates).into_iter().min().map(|key| key.index)
}

/// As [`first`], and tells each contender why it won or lost.
pub(super) fn rank(candidates: &mut [Candidate]) -> Option<usize> {
    let keys = keys(candidates);
    let best = keys.iter().min()?;
    let by = candidates[best.index].id();
    let is_above = |key: &Key| key.tier == best.tier && key.is_follower && key.index < best.index;
    let rank_of = |index: usize| candidates[index].place().and_then(|place| place.line().rank);
    if keys.iter().any(|key| is_above(key) && rank_of(key.index) != rank_of(best.index)) {
        candidates[best.index].reasons.push(Reason::OddRankOut);
    }
    for key in &keys {
        candidates[key.index].reasons.push(match key == best {
            true => Reason::First(best.tier.name()),
            false => Reason::Outranked { by: by.clone(), on: best.advantage_over(key) },
        });
    }
    Some(best.index)
}
