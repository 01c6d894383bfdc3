//! Tries every check on a script.

mod item;

use slurmdoc_index::template::Scope;
use slurmdoc_index::{Catalog, EACH, Entry, Level};

use crate::facts::script::Path;
use crate::facts::{Cluster, Facts, SiteFacts};
use crate::fit;
use crate::probe::{Prober, Scene};
use crate::remedy::change::Change;
use crate::remedy::fill_in;
use crate::report::{Checked, Finding};
use crate::run::Workplace;
use crate::script::Submission;
use crate::script::edit::Outside;
use crate::script::rewrite::Patch;
use crate::site::Site;
use item::Item;

/// One entry is reported for at most this many items; `--fix` goes on to the rest.
const MAX_ITEMS: usize = 50;
/// Stops a site's rules that undo each other.
const MAX_FIXES: usize = 100;

/// Everything but the script.
pub struct Checker<'a> {
    pub catalog: &'a Catalog,
    pub site: SiteFacts,
    pub cluster: &'a Cluster,
    pub home: Option<String>,
    /// Fills in what the file system says of a path.
    pub look_at: LookAt<'a>,
    /// `None` where the user's files are not to be probed.
    pub probes: Option<(&'a Prober, &'a Workplace)>,
}

type LookAt<'a> = &'a dyn Fn(&mut Path, &Submission);

impl<'a> Checker<'a> {
    pub fn new(site: &'a Site, cluster: &'a Cluster, look_at: LookAt<'a>) -> Self {
        let home = std::env::var("HOME").ok();
        Checker {
            catalog: &site.catalog,
            site: site.config.facts(),
            cluster,
            home,
            look_at,
            probes: None,
        }
    }

    pub fn with_probes(self, prober: &'a Prober, place: Option<&'a Workplace>) -> Self {
        Checker { probes: place.map(|place| (prober, place)), ..self }
    }

    pub fn facts(&self, submission: &Submission) -> Facts {
        let mut script = submission.facts();
        script.paths.iter_mut().for_each(|path| (self.look_at)(path, submission));
        for launch in &mut script.launches {
            let Some(name) = launch.args.iter().find(|arg| !arg.starts_with('-')) else { continue };
            let mut path =
                Path { role: "source".to_owned(), name: name.clone(), ..Path::default() };
            (self.look_at)(&mut path, submission);
            launch.source = path.text;
        }
        script.slurm_version = self.cluster.release();
        script.max_array_index = self.cluster.max_array_size.and_then(|size| size.checked_sub(1));
        script.home.clone_from(&self.home);
        let request = submission.request();
        // Another cluster has other partitions, and a reservation sets limits aside.
        let goes_elsewhere =
            ["clusters", "reservation"].iter().any(|&option| submission.get(option).is_some());
        // A misread line may be the one that names the partition.
        let may_name_one = script.directives.iter().any(|directive| {
            let suggestion = directive.suggestion.as_deref().unwrap_or_default();
            directive.option == "partition" && directive.ignored.is_none()
                || suggestion.starts_with("--partition")
        });
        let is_placed = !goes_elsewhere && (request.partition.is_some() || !may_name_one);
        Facts {
            partition: fit::fit(&request, self.cluster).filter(|_| is_placed),
            request: Some(request),
            script: Some(script),
            site: self.site.clone(),
            ..Facts::default()
        }
    }

    /// The findings in the order in which to mend them.
    pub fn check(&self, submission: &Submission) -> Vec<Checked> {
        let facts = self.facts(submission);
        let scope = Scope::of(&facts);
        let probes =
            self.probes.map(|(prober, place)| (prober, Scene::new(place, Some(submission))));
        let mut found: Vec<(&Entry, Checked)> = Vec::new();
        for each in [None].into_iter().chain(EACH.map(Some)) {
            let items = item::items(each, &facts, &scope);
            for entry in self.catalog.checks().filter(|entry| entry.each.as_deref() == each) {
                let probed: Vec<Item>;
                let items = match &probes {
                    _ if entry.probes.is_empty() => &items,
                    Some((prober, scene)) => {
                        probed = items.iter().map(|it| it.probed(entry, prober, scene)).collect();
                        &probed
                    }
                    None => continue,
                };
                let fires =
                    |item: &&Item| entry.when.as_ref().is_some_and(|when| when.holds(&item.scope));
                let fired: Vec<&Item> = items.iter().filter(fires).take(MAX_ITEMS).collect();
                found.extend(
                    self.findings(entry, &fired, submission, &facts)
                        .map(|checked| (entry, checked)),
                );
            }
        }
        let entries: Vec<&Entry> = found.iter().map(|(entry, _)| *entry).collect();
        found.retain(|(entry, _)| !entries.iter().any(|other| other.explains(entry)));
        // What sbatch misreads comes before what the request, as it was read, leads to.
        found.sort_by_key(|(entry, checked)| {
            let is_about_text = entry.each.as_deref() == Some("directive")
                || entry.rewrite.iter().any(|(place, _)| place == "script");
            (!is_about_text, checked.finding.evidence.first().map(|evidence| evidence.line))
        });
        found.into_iter().map(|(_, checked)| checked).collect()
    }

    /// Items of which the entry says the same make one finding.
    fn findings(
        &self,
        entry: &Entry,
        fired: &[&Item],
        submission: &Submission,
        facts: &Facts,
    ) -> impl Iterator<Item = Checked> {
        let mut groups: Vec<(Checked, Patch, Vec<Outside>)> = Vec::new();
        for item in fired {
            let mut new = fill_in(entry, &item.scope, Some(submission), self.catalog);
            new.observations.clone_from(&item.observations);
            let says = |f: &Finding| {
                (f.level, &f.explanation, &f.remedy) == (new.level, &new.explanation, &new.remedy)
                    && f.observations == new.observations
            };
            let replacements = new.steps.replacements.clone();
            let index = groups.iter().position(|(it, ..)| says(&it.finding)).unwrap_or_else(|| {
                let mut patch = Patch::new(&submission.script);
                let outside = submission.edit(&new.steps.options, &mut patch);
                let checked = Checked { finding: new, fixed: None, statements: Vec::new() };
                groups.push((checked, patch, outside));
                groups.len() - 1
            });
            let (Checked { finding, statements, .. }, patch, _) = &mut groups[index];
            statements.extend(item.statement());
            finding.evidence.extend(item.evidence(entry, submission, facts));
            replacements.into_iter().for_each(|(span, text)| patch.replace(span, &text));
            item.rewrite(entry, &submission.script.text, patch);
        }
        groups.into_iter().map(|(Checked { mut finding, statements, .. }, patch, outside)| {
            let change = Change::new(patch, outside, submission);
            change.add_to(&mut finding, submission);
            finding.evidence.dedup_by_key(|evidence| (evidence.file.clone(), evidence.line));
            if entry.each.as_deref().is_some_and(|each| each != "misfit") {
                finding.count = finding.evidence.len().max(1);
            }
            Checked { finding, fixed: change.text, statements }
        })
    }

    /// The script with every error and warning mended that can be, if any can. One fix at a time,
    /// as each may cure or uncover others.
    pub fn fix(&self, submission: &Submission, found: &[Checked]) -> Option<Submission> {
        let mut seen = vec![submission.script.text.clone()];
        let mut next = |found: &[Checked]| {
            let faults = found.iter().filter(|checked| checked.finding.level != Level::Note);
            let text = faults
                .filter_map(|checked| checked.fixed.clone())
                .find(|text| !seen.contains(text))?;
            seen.push(text.clone());
            Some(submission.with_text(text))
        };
        let mut fixed = next(found)?;
        for _ in 1..MAX_FIXES {
            let Some(further) = next(&self.check(&fixed)) else { break };
            fixed = further;
        }
        Some(fixed)
    }
}
