//! One [`Run`] to its report: choose the cause, look at what would settle it, and fill it in.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use slurmdoc_index::{Blame, Catalog, Entry, Kind, Level};

use super::good_run;
use crate::cause::{self, Candidate, Choice};
use crate::compare;
use crate::facts::{Cluster, Job, ScriptLine};
use crate::gather::{self, Gatherer};
use crate::lint::Checker;
use crate::log::{Digest, signs};
use crate::probe::{self, Failure, Prober, Scene, Since};
use crate::remedy::{self, Detail, change};
use crate::report::{Change, Checked, Report};
use crate::run::Run;
use crate::script::{ScriptFile, Submission};
use crate::site::Site;

/// What a probe is shown of the log, on each side of the message's first line.
const SCENE_LINES: usize = 80;
/// The facts that take the cluster's nodes and the user's accounts to work out.
const CLUSTER_FACTS: [&str; 2] = ["job.retry", "partition"];

pub struct Explainer<'a> {
    pub gatherer: Gatherer<'a>,
    pub depth: Depth,
    /// The run to compare with, if the user named one.
    pub against: Option<Rc<Run>>,
    /// Is given the account of each choice.
    pub debug: Option<&'a dyn Fn(&str)>,
    /// The logs of a folder mostly end alike, and each look reads the whole project.
    pub exits_after: RefCell<HashMap<LastLine, bool>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct LastLine {
    workdir: PathBuf,
    shape: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Depth {
    /// Only the choice among the logs and the facts, which is enough to count or compare jobs.
    Glance,
    /// The script is checked too, and the probes are asked.
    Full,
}

impl<'a> Explainer<'a> {
    pub fn new(gatherer: Gatherer<'a>) -> Self {
        Explainer {
            gatherer,
            depth: Depth::Full,
            against: None,
            debug: None,
            exits_after: RefCell::default(),
        }
    }

    /// For one of very many jobs, which are spread over threads already.
    pub(super) fn in_bulk(site: &'a Site) -> Self {
        let mut gatherer = Gatherer::new(site);
        gatherer.reader.threads = Some(1);
        Explainer { depth: Depth::Glance, ..Explainer::new(gatherer) }
    }

    pub(super) fn glance(&self, run: &Run) -> Report {
        let catalog = &self.gatherer.site.catalog;
        remedy::report(run, &cause::choose(run, catalog), Detail::default(), catalog)
    }

    /// Listing a large cluster is slow, and a load on it, so that is done only for an entry that
    /// needs it: the one that wins, or one that could not fire without.
    pub(super) fn add_cluster(&self, run: &mut Run) {
        let catalog = &self.gatherer.site.catalog;
        let is_needed = |run: &Run| {
            let hits =
                run.logs.iter().flat_map(|log| &log.hits).map(|hit| catalog.entry(hit.entry));
            let conditions = hits
                .chain(
                    catalog
                        .site_entries()
                        .filter(|it| it.kind != Kind::Check && it.fact_condition().is_some()),
                )
                .flat_map(|it| it.when.iter().chain(&it.also_when));
            conditions.flat_map(|it| &it.names).any(|name| is_cluster_fact(name))
                || cause::choose(run, catalog)
                    .outcome()
                    .any(|it| is_about_resources(it.entry, catalog))
        };
        if run.unmeasured.is_some() && is_needed(run) {
            self.gatherer.measure(run);
        }
    }

    /// `log` is the run's file, if Slurm has no record of it.
    pub(super) fn add_last_good(&self, run: &mut Run, log: Option<&Path>) {
        let found = || good_run::find(&self.gatherer, run, log, |it| self.glance(it)).map(Rc::new);
        run.last_good = self.against.clone().or_else(found);
    }

    pub(super) fn report(&self, run: &Run) -> Report {
        if self.depth == Depth::Glance {
            return self.glance(run);
        }
        let catalog = &self.gatherer.site.catalog;
        let prober = Prober::new(run.workplace.is_some());
        let mut choice = cause::choose(run, catalog);
        choice.settle_last_words(|line| self.is_followed_by_exit(line, run, &prober));
        let mut faults = self.script_faults(run, &choice, &prober);
        let mut detail = Detail::default();
        if let Some((at, check)) = self.exact_cause(run, &choice, &faults) {
            choice.blame_script(check);
            detail.check = Some(faults.remove(at));
        } else if let Some(cause) = choice.cause() {
            detail = look_closer(cause, run, &choice, &prober);
        }
        if let Some(debug) = self.debug {
            let candidates = choice.candidates.iter().map(Candidate::to_string);
            debug(&format!("candidates for {}:\n{}", run.source, candidates.collect::<String>()));
        }
        let mut report = remedy::report(run, &choice, detail, catalog);
        if let Some((cause, good)) = choice.cause().zip(run.last_good.as_deref()) {
            let blame = report.cause.as_ref().and_then(|it| it.blame);
            report.changes = changes_since(good, cause, blame, run, &prober);
            report.compared_with =
                Some(good.job().and_then(|it| it.id.clone()).unwrap_or(good.source.clone()));
        }
        let faults = faults.into_iter().map(|fault| fault.finding);
        let are_wanted = wants_every_fault(run, &choice);
        report.notes.extend(faults.filter(|fault| are_wanted && fault.level != Level::Note));
        report
    }

    fn is_followed_by_exit(&self, line: &Candidate, run: &Run, prober: &Prober) -> bool {
        let Some((place, job)) = line.place().zip(run.workplace.as_ref()) else { return false };
        let key =
            LastLine { workdir: job.workdir.clone(), shape: signs::shape(&place.line().text) };
        let look = || prober.exits_after(&scene_of(line, run));
        *self.exits_after.borrow_mut().entry(key).or_insert_with(look)
    }

    /// Logs of a job that Slurm has not confirmed. `trouble` is why it could not be asked.
    pub(super) fn logs(
        &self,
        source: &str,
        logs: Vec<Digest>,
        file: Option<&Path>,
        trouble: Option<String>,
    ) -> Vec<Report> {
        let mut runs = self.gatherer.runs_of_logs(source, logs, file);
        if trouble.is_some() {
            runs[0].facts.job.get_or_insert_with(Job::default).trouble = trouble;
        }
        self.add_cluster(&mut runs[0]);
        self.add_last_good(&mut runs[0], file);
        let mut reports = vec![self.report(&runs[0])];
        if reports[0].cause.is_none()
            && let Some(pending) = self.gatherer.run_of_pending_reason(&runs[0])
            && cause::choose(&pending, &self.gatherer.site.catalog).is_explained
        {
            return vec![self.report(&pending)];
        }
        reports
            .extend(runs[1..].iter().map(|run| self.report(run)).filter(|it| it.cause.is_some()));
        // What will never start matters more than what only waits.
        reports.sort_by_key(|report| !report.is_failure());
        reports
    }

    /// What `check` finds in a script that has not run.
    pub(super) fn script(&self, path: &Path) -> Result<Report> {
        ScriptFile::read(path)?;
        let run = self.gatherer.run_of_script(path).context("the script cannot be read")?;
        let script = run.editable_script().context("the script cannot be read")?;
        let (cluster, prober) = (self.gatherer.cluster(None), Prober::default());
        let (faults, fixed) = self.with_checker(&run, script, &cluster, &prober, |checker| {
            let faults = checker.check(script);
            let fixed = checker.fix(script, &faults);
            (faults, fixed.map(|fixed| fixed.script.text.clone()))
        });
        let mut faults: Vec<_> = faults.into_iter().map(|fault| fault.finding).collect();
        faults.sort_by_key(|fault| fault.level);
        Ok(remedy::report_on_script(&run, faults, fixed))
    }

    /// The faults of the job's script, the worst first, where one of them could matter.
    fn script_faults(&self, run: &Run, choice: &Choice, prober: &Prober) -> Vec<Checked> {
        let Some(now) = run.script_as_run() else { return Vec::new() };
        let site = self.gatherer.site;
        let may_explain = |check: &&Entry| choice.outcome().any(|it| check.explains(it.entry));
        let able: Vec<&Entry> = site.catalog.checks().filter(may_explain).collect();
        let awaits_refusal =
            |check: &&Entry| check.error_when.iter().any(|it| it.source.contains("script.refused"));
        let refused = run.job().is_none() && able.iter().any(awaits_refusal);
        let wants_all = wants_every_fault(run, choice);
        if able.is_empty() && !wants_all {
            return Vec::new();
        }
        // A job that has run fitted the cluster, which then need not be listed.
        let has_run = run.job().is_some_and(|job| job.nodelist.is_some()) || !run.logs.is_empty();
        let was_named = run.script.as_ref().is_some_and(|script| script.was_named);
        let needs_cluster = refused
            || wants_all && (was_named || !has_run)
            || able.iter().any(|check| check.each.as_deref() == Some("misfit"));
        let owner = run.other_owner.as_deref();
        let cluster = match needs_cluster {
            true => self.gatherer.cluster(owner),
            false => self.gatherer.cluster_so_far(owner),
        };
        let mut faults = self.with_checker(run, now, &cluster, prober, |checker| {
            Checker { refused, ..checker }.check(now)
        });
        faults.sort_by_key(|fault| fault.finding.level);
        faults
    }

    /// The first fault that `explains` the outcome, and whose change would cure it.
    fn exact_cause(
        &self,
        run: &Run,
        choice: &Choice,
        faults: &[Checked],
    ) -> Option<(usize, &'a Entry)> {
        faults.iter().enumerate().find_map(|(at, fault)| {
            let check = self.gatherer.site.catalog.get(fault.finding.id.as_ref()?)?;
            let accounts_for = |it: &Candidate| {
                let is_about_its_command = || {
                    let start = scene_of(it, run).command_start();
                    fault.statements.iter().any(|span| start.is_some_and(|at| span.contains(&at)))
                };
                (check.explains_at_any_distance(it.entry)
                    || check.explains(it.entry) && is_about_its_command())
                    && change::relieves(fault.fixed.as_deref(), it.entry, run)
            };
            choice.outcome().any(accounts_for).then_some((at, check))
        })
    }

    fn with_checker<T>(
        &self,
        run: &Run,
        script: &Submission,
        cluster: &Cluster,
        prober: &Prober,
        work: impl FnOnce(Checker) -> T,
    ) -> T {
        let mut cluster = cluster.clone();
        if let Some(slurm) = &self.gatherer.slurm {
            let is_submitted = run.job().is_some_and(|job| job.id.is_some());
            gather::look_up(script, is_submitted, slurm, &mut cluster);
        }
        let cluster = &cluster;
        let recorded = run.job().and_then(|job| job.workdir.as_deref()).map(Path::new);
        let directory =
            recorded.or(run.workplace.as_ref().map(|it| &*it.workdir)).unwrap_or(Path::new("."));
        let look_at =
            |path: &mut _, script: &Submission| gather::look_at(path, script, directory, cluster);
        // What the checks' probes would find, those of the log's own entry find better.
        let place = run.workplace.as_ref().filter(|_| run.logs.is_empty() && run.job().is_none());
        work(Checker::new(self.gatherer.site, cluster, &look_at).with_probes(prober, place))
    }
}

fn is_cluster_fact(name: &str) -> bool {
    let is_below = |rest: &str| rest.is_empty() || rest.starts_with('.');
    CLUSTER_FACTS.iter().any(|fact| name.strip_prefix(fact).is_some_and(is_below))
}

pub(super) fn is_about_resources(entry: &Entry, catalog: &Catalog) -> bool {
    let own = entry.own_names();
    catalog.names_read_by(entry).iter().any(|name| is_cluster_fact(name) && !own.contains(name))
}

/// What the script, the user's source and the entry's probes add to the cause.
fn look_closer(cause: &Candidate, run: &Run, choice: &Choice, prober: &Prober) -> Detail {
    let scene = scene_of(cause, run);
    let ended = run.workplace.as_ref().and_then(|place| place.ended);
    let script_line = (run.script.as_ref())
        .and_then(|script| probe::failed_line(&scene, script.may_have_changed_since(ended)));
    let mut scope = remedy::scope_for(cause, run, choice).with("script_line", &script_line);
    let mut observations = prober.observe(cause.entry, &scene, &mut scope);
    let mut frame = remedy::frame_of(cause);
    match (&mut frame, &script_line) {
        (Some(frame), Some(ScriptLine { file, line, code })) if frame.is_in_batch_script() => {
            let quoted = code.lines().nth(frame.line.saturating_sub(*line) as usize);
            (frame.file, frame.code) = (file.clone(), quoted.map(|it| it.trim().to_owned()));
        }
        (Some(frame), _) => {
            let (lines, mut seen) = prober.source_lines(&scene);
            seen.retain(|it| !observations.contains(it));
            observations.extend(seen);
            frame.source = lines;
        }
        (None, _) => frame = prober.origin(cause.entry, &scene, &scope),
    }
    Detail { scope: Some(scope), observations, frame, script_line, check: None }
}

fn changes_since(
    good: &Run,
    cause: &Candidate,
    blame: Option<Blame>,
    run: &Run,
    prober: &Prober,
) -> Vec<Change> {
    let since = good.workplace.as_ref().and_then(|place| {
        Some(Since {
            name: good.source.clone(),
            started: place.started.or(place.ended)?,
            ended: place.ended?,
        })
    });
    let on_disk = since.map(|since| prober.changes(&scene_of(cause, run), since));
    let lines = cause.place().map(|place| {
        let first = place.traceback().map_or(place.start.line, |it| it.start);
        place.log.lines[first..=place.last_line]
            .iter()
            .map(|it| it.text.to_string())
            .collect::<Vec<_>>()
    });
    let failure = compare::Failure {
        blame,
        was_stopped: cause.entry.ends.is_some(),
        lines: &lines.unwrap_or_default(),
    };
    compare::changes(run, good, on_disk.unwrap_or_default(), &failure)
}

fn scene_of(cause: &Candidate, run: &Run) -> Scene {
    let script = run.script.as_ref().map(|script| &script.submission);
    Scene::new(&run.workplace.clone().unwrap_or_default(), script).after(failure(cause))
}

/// The user named the script, or the job failed and nothing else says why.
fn wants_every_fault(run: &Run, choice: &Choice) -> bool {
    let was_named = run.script.as_ref().is_some_and(|script| script.was_named);
    choice.cause().is_some()
        && (was_named || run.has_failed() == Some(true) && !choice.is_explained)
}

fn failure(cause: &Candidate) -> Failure {
    let (lines, message_start) = cause.place().map_or_else(Default::default, |place| {
        let at = place.start.line;
        let first = place.traceback().map_or(at, |it| it.start).min(at.saturating_sub(SCENE_LINES));
        let lines = place.log.lines[first..].iter().take(at - first + SCENE_LINES);
        (lines.map(|line| line.text.to_string()).collect(), at - first)
    });
    Failure { lines, message_start, frame: remedy::frame_of(cause) }
}
