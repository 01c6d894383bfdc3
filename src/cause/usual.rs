//! What a run that worked printed too, and which therefore did not stop this one.

use std::collections::HashSet;

use super::candidate::{Candidate, Role, Survival};
use super::reason::Reason;
use crate::log::{Line, signs};
use crate::run::Run;

pub(super) struct UsualLines(HashSet<String>);

impl UsualLines {
    pub fn of(good: Option<&Run>) -> UsualLines {
        let lines = good.iter().flat_map(|run| &run.logs).flat_map(|log| &log.lines);
        UsualLines(lines.map(|line| signs::shape_but_zeros(&line.text)).collect())
    }

    pub fn has(&self, line: &Line) -> bool {
        !self.0.is_empty() && self.0.contains(&signs::shape_but_zeros(&line.text))
    }

    /// A program's death counts all the same: the other run may only have got further without it.
    pub fn excuse(&self, candidates: &mut [Candidate]) {
        for candidate in candidates.iter_mut().filter(|it| it.is_contender()) {
            let has_died = candidate.is_fatal() && candidate.is_a_death();
            if !has_died && candidate.place().is_some_and(|place| self.has(place.line())) {
                candidate.survival = Survival::RanPast;
                candidate.decide(Role::Excused, Reason::InGoodRun);
            }
        }
    }
}
