//! Something that might be the cause: an entry's match, a fact, or an error that no entry knows.

use std::fmt;

use slurmdoc_index::{Entry, Kind, Level};

use super::reason::Reason;
use crate::log::{Digest, Hit, Line, Traceback, signs};

pub struct Candidate<'a> {
    pub entry: &'a Entry,
    pub origin: Origin<'a>,
    pub force: Force,
    pub role: Role,
    pub survival: Survival,
    pub(super) ending: Option<Ending>,
    pub(super) reasons: Vec<Reason>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Match(Place<'a>, &'a Hit),
    /// A line that no entry knows. A failed job may have left none at all.
    Guess(Option<Place<'a>>),
    Facts,
    Script,
}

/// What an error does to the program that prints it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Fatal,
    /// Scripts and programs can run past it.
    Passing,
    Harmless,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It may yet be the cause. None is left once the choice is made.
    Contender,
    Cause,
    Consequence,
    /// Not the cause, but the logs do not show that the job survived it.
    Doubt,
    /// It becomes a note, and explains nothing.
    Excused,
    Note,
    /// Not reported.
    Dropped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Survival {
    Ended,
    RanPast,
    Unknown,
}

impl fmt::Display for Survival {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Survival::Ended => "the job ended on it",
            Survival::RanPast => "the job ran past it",
            Survival::Unknown => "survival unknown",
        })
    }
}

/// What was stopped from outside, by an entry's `ends`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Job,
    Step,
    Program,
}

/// A line of one of the run's logs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub log: usize,
    pub line: usize,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub log: &'a Digest,
    pub start: Position,
    pub last_line: usize,
}

impl<'a> Place<'a> {
    pub fn line(&self) -> &'a Line {
        &self.log.lines[self.start.line]
    }

    pub fn end(&self) -> Position {
        Position { line: self.last_line, ..self.start }
    }

    /// The Python traceback whose exception it covers.
    pub fn traceback(&self) -> Option<&'a Traceback> {
        (self.start.line..=self.last_line).find_map(|line| self.log.traceback_ending_at(line))
    }

    /// The line up to where `hit` starts.
    pub(super) fn before(&self, hit: &Hit) -> &'a str {
        let whole = self.line().whole();
        let start = hit.text.lines().next().and_then(|first| whole.find(first));
        &whole[..start.unwrap_or(whole.len())]
    }
}

impl<'a> Candidate<'a> {
    pub(super) fn new(entry: &'a Entry, origin: Origin<'a>) -> Candidate<'a> {
        let (force, role) = match entry.kind {
            Kind::Harmless => (Force::Harmless, Role::Note),
            _ if entry.fatal => (Force::Fatal, Role::Contender),
            _ => (Force::Passing, Role::Contender),
        };
        let (survival, ending, reasons) = (Survival::Ended, None, Vec::new());
        Candidate { entry, origin, force, role, survival, ending, reasons }
    }

    pub fn place(&self) -> Option<Place<'a>> {
        match self.origin {
            Origin::Match(place, _) => Some(place),
            Origin::Guess(place) => place,
            Origin::Facts | Origin::Script => None,
        }
    }

    pub fn hit(&self) -> Option<&'a Hit> {
        if let Origin::Match(_, hit) = self.origin { Some(hit) } else { None }
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.place().map(|place| place.start)
    }

    pub fn is_guess(&self) -> bool {
        matches!(self.origin, Origin::Guess(_))
    }

    pub(super) fn is_contender(&self) -> bool {
        self.role == Role::Contender
    }

    pub(super) fn is_fatal(&self) -> bool {
        self.is_contender() && self.force == Force::Fatal
    }

    pub(super) fn is_fatal_error(&self) -> bool {
        self.is_fatal() && self.entry.level == Level::Error
    }

    pub(super) fn traceback(&self) -> Option<&'a Traceback> {
        self.place()?.traceback()
    }

    /// An errno or a signal. An exception's class is generic too, but its traceback says more.
    pub(super) fn is_vague(&self) -> bool {
        self.entry.kind == Kind::Generic && self.traceback().is_none()
    }

    /// Whether a process is known to have died of it, whatever the script did next.
    pub(super) fn is_a_death(&self) -> bool {
        match (self.traceback(), self.place()) {
            (Some(traceback), _) => traceback.was_fatal,
            (None, Some(place)) => self.ending.is_some() || signs::is_from_outside(place.line()),
            (None, None) => true,
        }
    }

    pub(super) fn id(&self) -> String {
        self.entry.id.clone()
    }

    pub(super) fn decide(&mut self, role: Role, reason: Reason) {
        self.role = role;
        self.reasons.push(reason);
    }

    pub(super) fn reweigh(&mut self, force: Force, reason: Reason) {
        self.force = force;
        self.reasons.push(reason);
    }

    pub(super) fn judge(&mut self, survival: Survival, reason: Reason) {
        self.survival = survival;
        self.reasons.push(reason);
    }
}

/// As `--debug` prints it.
impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = match (self.place(), self.origin) {
            (Some(place), _) => &format!("{}:{}", place.log.name, place.line().number),
            (None, Origin::Script) => "the script",
            (None, _) => "facts",
        };
        let role = format!("{:?}", self.role).to_lowercase();
        write!(f, "{role} {} at {place}", self.entry.id)?;
        match (self.role, self.force, self.survival) {
            (Role::Dropped, ..) => writeln!(f),
            (_, Force::Harmless, _) => writeln!(f, " (harmless)"),
            (_, Force::Fatal, survival) => writeln!(f, " (fatal, {survival})"),
            (_, Force::Passing, survival) => writeln!(f, " (passing, {survival})"),
        }?;
        self.reasons.iter().try_for_each(|reason| writeln!(f, "    {reason}"))
    }
}
