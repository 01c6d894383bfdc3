//! Which of the modules a name stands for that `module load` refused.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::module::{Module, numbers_in};
use crate::probe::near::{self, Slip};

type Builds = Vec<Rc<Module>>;

pub(super) struct Meant {
    /// The builds of each are equally good: they differ only in their compiler or MPI, or the
    /// request names no version.
    pub candidates: Vec<Builds>,
    /// The candidates are slips or successors, and no mere namesakes.
    pub is_close: bool,
}

/// `programs` are those that the script goes on to run.
pub(super) fn by(request: &str, all: &[Rc<Module>], programs: &[String]) -> Meant {
    let select = |keep: &dyn Fn(&Module) -> bool| -> Builds {
        all.iter().filter(|it| keep(it)).cloned().collect()
    };
    let exact = Some(select(&|it| it.answers_to(request))).filter(|it| !it.is_empty());
    // `gcc-13.2.0` for `gcc/13.2.0`.
    let exact = exact.unwrap_or_else(|| select(&|it| letters(&it.name).eq(letters(request))));
    if !exact.is_empty() {
        return Meant { candidates: grouped(exact, Module::short_name), is_close: true };
    }
    let (name, version) = request.rsplit_once('/').unwrap_or((request, ""));
    let is_about_as_long = |it: &&str| it.len().abs_diff(name.len()) <= 3;
    let names: BTreeSet<&str> =
        all.iter().map(|it| it.short_name()).filter(is_about_as_long).collect();
    let near =
        if names.contains(name) { vec![name.to_owned()] } else { near::plausible(name, names) };
    let serves = |module: &Module| programs.iter().any(|it| module.has_program(it));
    let is_misspelt = |it: &Module| near::slip(name, it.short_name()) == Some(Slip::Spelling);
    // If the script runs `blat`, it did not mean `blast`.
    let runs_name = programs.iter().any(|it| it.eq_ignore_ascii_case(name));
    let is_other_program = |it: &Module| is_misspelt(it) && runs_name && !serves(it);

    let of_near_name = |it: &Module| near.iter().any(|name| name == it.short_name());
    let mut named = select(&|it| of_near_name(it) && !is_other_program(it));
    if named.is_empty() {
        named = select(&|it| is_namesake(name, it.short_name()) && serves(it));
    }
    if named.is_empty() {
        let namesakes = select(&|it| is_namesake(name, it.short_name()));
        let others = if namesakes.is_empty() { select(&serves) } else { namesakes };
        return Meant { candidates: grouped(others, Module::short_name), is_close: false };
    }
    if version.is_empty() {
        return Meant { candidates: grouped(named, Module::short_name), is_close: true };
    }
    let is_guess = named.iter().any(|it| is_misspelt(it) && !serves(it));
    let nearest = nearest_versions(version, named);
    let is_same = |it: &Rc<Module>| release(it.version()) == release(version);
    let is_close =
        nearest.iter().all(|it| is_same(it) || !is_guess && succeeds(it.version(), version));
    Meant { candidates: grouped(nearest, |it| &it.name), is_close }
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|it| !b"/-_".contains(it)).map(|it| it.to_ascii_lowercase())
}

/// `blast` and `blast-plus`, `anaconda` and `Anaconda3`.
fn is_namesake(written: &str, name: &str) -> bool {
    let is_part = |part: &str, whole: &str| {
        let part = part.trim_end_matches(|c: char| !c.is_alphabetic());
        let mut words = whole.split(|c: char| !c.is_alphabetic());
        !part.is_empty() && words.any(|it| it.eq_ignore_ascii_case(part))
    };
    is_part(written, name) || is_part(name, written)
}

/// `1.17` of `1.17-GCC-12.2.0`.
fn release(version: &str) -> &str {
    version.split(['-', '_']).next().unwrap_or(version).trim_start_matches(['v', '.'])
}

/// How many of their leading numbers two versions share.
fn agreement(a: &str, b: &str) -> usize {
    let pairs = numbers_in(release(a)).into_iter().zip(numbers_in(release(b)));
    pairs.take_while(|(a, b)| a == b).count()
}

/// Another patch of the same release, or a later release of the same major version.
fn succeeds(version: &str, wanted: &str) -> bool {
    let is_later = numbers_in(release(version)) > numbers_in(release(wanted));
    agreement(version, wanted) + usize::from(is_later) >= 2
}

fn nearest_versions(wanted: &str, mut modules: Builds) -> Builds {
    let closeness = |it: &Rc<Module>| {
        let version = it.version();
        let is_same = release(version) == release(wanted);
        (version.eq_ignore_ascii_case(wanted), is_same, agreement(version, wanted))
    };
    let best = modules.iter().map(closeness).max();
    modules.retain(|it| Some(closeness(it)) == best);
    modules
}

/// The newest come first.
fn grouped(mut modules: Builds, key: fn(&Module) -> &str) -> Vec<Builds> {
    modules.sort_by(|a, b| key(a).cmp(key(b)));
    let mut groups: Vec<Builds> =
        modules.chunk_by(|a, b| key(a) == key(b)).map(Vec::from).collect();
    groups.sort_by_cached_key(|it| {
        (it[0].short_name().to_owned(), std::cmp::Reverse(numbers_in(it[0].version())))
    });
    groups
}
