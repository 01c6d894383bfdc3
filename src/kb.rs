//! Tools for those who write entries.

mod draft;
mod examples;
mod export;
mod fact_names;
mod lint;
mod scripts;

use std::path::Path;

use slurmdoc_index::{Entry, Problem, check_links, check_overlay, validate};

pub use draft::Draft;
pub use export::export;

use crate::probe;
use crate::site::Site;

pub struct Checked {
    pub entries: usize,
    pub examples: usize,
    pub problems: Vec<Problem>,
}

/// Checks the entries in `folder`, or all, against the whole catalog.
pub fn check(site: &Site, folder: Option<&Path>) -> Checked {
    let is_own = |entry: &Entry| {
        folder.is_none_or(|folder| entry.from_site && Path::new(&entry.path).starts_with(folder))
    };
    let (own, others): (Vec<&Entry>, Vec<&Entry>) =
        site.catalog.entries().into_iter().partition(|entry| is_own(entry));
    let mut problems = site.problems.clone();
    let fact_names = fact_names::FactNames::new(&site.config.facts());
    for entry in &own {
        problems.extend(validate(entry, &site.catalog));
        let faults = entry.probes.iter().filter_map(probe::fault_in);
        problems.extend(faults.map(|reason| Problem::at_key(entry, "probe", reason)));
        problems.extend(fact_names.check(entry));
        problems.extend(check_links(entry, &site.catalog));
        problems.extend(examples::run(entry, site));
    }
    problems.extend(others.iter().flat_map(|entry| examples::stolen_from(entry, site, &own)));
    problems.extend(lint::common_literals(&site.catalog, is_own));
    problems.extend(lint::twins(&own, &others));
    problems.extend(check_overlay(&site.catalog));
    problems.sort();
    problems.dedup();
    Checked {
        entries: own.len(),
        examples: own.iter().map(|entry| entry.examples.len()).sum(),
        problems,
    }
}
