//! Tools for those who write entries.

#[cfg(test)]
mod answers;
mod dead_links;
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

use crate::site::Site;
use fact_names::{FactNames, Severity};

pub struct Checked {
    pub entries: usize,
    pub examples: usize,
    pub problems: Vec<Problem>,
    /// Faults in a site's entries that an earlier release may have let pass. They do not fail the check.
    pub warnings: Vec<Problem>,
}

/// Checks the entries in `folder`, or all, against the whole catalog.
pub fn check(site: &Site, folder: Option<&Path>) -> Checked {
    let is_own = |entry: &Entry| {
        folder.is_none_or(|folder| entry.from_site && Path::new(&entry.path).starts_with(folder))
    };
    let (own, others): (Vec<&Entry>, Vec<&Entry>) =
        site.catalog.entries().into_iter().partition(|entry| is_own(entry));
    let mut problems = site.problems.clone();
    let mut warnings = Vec::new();
    let fact_names = FactNames::new(&site.config.facts());
    for entry in &own {
        problems.extend(validate(entry, &site.catalog));
        problems.extend(examples::run(entry, site, &mut warnings));
        warnings.extend(lint::unwritten_cause(entry));
        warnings.extend(lint::hidden_capture(entry));
    }
    let snippets = site.catalog.snippets().filter(|snippet| is_own(snippet));
    for entry in own.iter().copied().chain(snippets) {
        problems.extend(check_links(entry, &site.catalog));
        for (severity, problem) in fact_names.check(entry, &site.catalog) {
            match severity {
                Severity::Problem => problems.push(problem),
                Severity::Warning => warnings.push(problem),
            }
        }
    }
    // A later release may add any built-in entry, and that must not fail a site's check.
    let (of_sites, built_in): (Vec<&Entry>, Vec<&Entry>) =
        others.iter().partition(|it| it.from_site);
    let thefts = |victims: &[&Entry]| {
        Vec::from_iter(victims.iter().flat_map(|entry| examples::stolen_from(entry, site, &own)))
    };
    problems.extend(thefts(&of_sites));
    warnings.extend(thefts(&built_in));
    problems.extend(lint::twins(&own, &others, &mut warnings));
    let entries = own.iter().filter(|entry| entry.from_site).map(|it| (&*it.path, &*it.id));
    let notes = site.catalog.all_notes().iter().map(|it| (&*it.path, &*it.id));
    warnings.extend(dead_links::check(&Vec::from_iter(entries.chain(notes)), &site.catalog));
    problems.extend(lint::common_literals(&site.catalog, is_own));
    problems.extend(check_overlay(&site.catalog));
    for list in [&mut problems, &mut warnings] {
        list.sort();
        list.dedup();
    }
    Checked {
        entries: own.len(),
        examples: own.iter().map(|entry| entry.examples.len()).sum(),
        problems,
        warnings,
    }
}
