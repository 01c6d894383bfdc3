//! What differs between a run that failed and one that worked, the likeliest cause first. Nothing
//! here touches files, processes or terminals.

mod logs;
mod records;

use slurmdoc_index::Blame;

use crate::report::{Change, ChangeKind};
use crate::run::Run;

/// What the comparison knows of the failure.
pub struct Failure<'a> {
    pub blame: Option<Blame>,
    /// Slurm, or somebody, stopped the job.
    pub was_stopped: bool,
    /// The error's message and the stack above it.
    pub lines: &'a [String],
}

/// `on_disk` are the changes that probes saw. Only those that could bear on the failure are kept.
pub fn changes(failed: &Run, good: &Run, on_disk: Vec<Change>, failure: &Failure) -> Vec<Change> {
    let mut changes = records::changes(failed, good);
    changes.extend(on_disk);
    changes.extend(logs::changes(failed, good, failure.lines));
    let mut ranked: Vec<_> =
        changes.into_iter().filter_map(|it| Some((rank(&it, failure)?, it))).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, change)| change).collect()
}

/// What the error itself names comes first, and then the kinds of change that cause such errors.
fn rank(change: &Change, failure: &Failure) -> Option<(bool, usize)> {
    use ChangeKind::{Code, Input, Log, Module, Node, Package, Request, Script};
    let likeliest_first: &[ChangeKind] = match failure.blame {
        Some(Blame::Request) => &[Request, Input, Script, Code, Node, Package, Module, Log],
        Some(Blame::Cluster) => &[Node],
        _ if failure.was_stopped => &[],
        Some(Blame::Environment) => &[Package, Module, Script, Node, Log],
        Some(Blame::Data) => &[Input, Script, Code, Log],
        Some(Blame::Code) | None => &[Code, Input, Package, Module, Script, Node, Log],
    };
    let is_named = !failure.was_stopped
        && change
            .subjects
            .iter()
            .any(|subject| failure.lines.iter().any(|line| names(line, subject)));
    let place = likeliest_first.iter().position(|kind| *kind == change.kind);
    let is_singled_out = is_named || change.is_conspicuous && !likeliest_first.is_empty();
    let place = place.or(is_singled_out.then_some(likeliest_first.len()))?;
    Some((!is_singled_out, place))
}

/// Whether `name` stands in `line` as a whole word, in any case.
fn names(line: &str, name: &str) -> bool {
    let (line, name) = (line.to_lowercase(), name.to_lowercase());
    let is_inside = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole = |(at, _): (usize, _)| {
        !line[..at].ends_with(is_inside) && !line[at + name.len()..].starts_with(is_inside)
    };
    !name.is_empty() && line.match_indices(&name).any(is_whole)
}
