//! A target to [`Run`]s: the job's record, its script and its logs.

pub mod children;
pub mod files;
pub mod history;
pub mod job_facts;
mod job_script;
pub mod limits;
mod log_owner;
mod log_paths;
mod logs;
mod logs_beside;
mod lookup;
mod pasted;
pub mod recent;
mod redirections;
mod script_beside;
mod script_traces;
mod surroundings;
mod target;
mod task;
mod workplace;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

pub use job_script::{for_sbatch as script_for_sbatch, is_batch_script};
pub use log_paths::bearing as logs_bearing;
pub use logs::{LogReader, is_binary};
pub use lookup::{Ending, JobRecords, MAX_EXAMINED, ending};
pub use surroundings::{Surroundings, look_at, look_up};
pub use target::Target;
pub use task::Task;
pub use workplace::for_submission as workplace_for_submission;

use self::job_facts::{live, shortage};
use crate::facts::{Cluster, Facts, Job, Request, SiteFacts};
use crate::fit;
use crate::log::Digest;
use crate::run::{JobScript, Run};
use crate::site::Site;
use crate::slurm::{self, JobId, Record, Slurm};

/// Sites limit how far back accounting may be searched, so the short span is tried first.
const RECENT_DAYS: [u32; 2] = [3, 30];

/// Of the runs that seem to have worked, so many are read to find one that did.
const MAX_GOOD_RUNS_TRIED: usize = 3;

pub struct Gatherer<'a> {
    pub site: &'a Site,
    pub reader: LogReader<'a>,
    /// `None` if its commands must not be run.
    pub slurm: Option<Slurm>,
    /// The job's script, where Slurm's record would not find it.
    pub script: Option<PathBuf>,
    /// Whether the user's other files may be looked at.
    pub may_probe: bool,
    clusters: RefCell<BTreeMap<Option<String>, Rc<Cluster>>>,
}

impl<'a> Gatherer<'a> {
    /// One that reads only the logs that it is given.
    pub fn new(site: &'a Site) -> Self {
        Gatherer {
            site,
            reader: LogReader { catalog: &site.catalog, threads: None },
            slurm: None,
            script: None,
            may_probe: false,
            clusters: RefCell::default(),
        }
    }

    pub fn with_slurm(self, may_run_slurm: bool) -> Self {
        Gatherer { slurm: may_run_slurm.then(Slurm::default), ..self }
    }

    /// The job of `user`, or of whoever runs us, that failed last, if one has lately.
    pub fn last_failed(&self, user: Option<&str>) -> Result<Option<JobId>> {
        let slurm =
            self.slurm.as_ref().ok_or_else(|| anyhow!("--no-slurm forbids asking Slurm"))?;
        let user = user.map_or_else(|| slurm.current_user(), str::to_owned);
        let [few, many] = RECENT_DAYS;
        let older = || slurm.last_failed(&user, many).ok().flatten();
        Ok(slurm.last_failed(&user, few)?.or_else(older))
    }

    pub fn look_up(&self, id: &JobId) -> Result<JobRecords> {
        let Some(slurm) = &self.slurm else { bail!("--no-slurm forbids looking up job {id}") };
        lookup::look_up(slurm, id)
    }

    /// Without waiting for accounting, which for a job that has just ended may lack a part.
    pub fn look_up_at_once(&self, id: &JobId) -> Result<JobRecords> {
        let Some(slurm) = &self.slurm else { return self.look_up(id) };
        lookup::look_up_at_once(slurm, id)
    }

    /// Waits for that part.
    pub fn catch_up(&self, job: &JobRecords) -> Option<JobRecords> {
        lookup::catch_up(self.slurm.as_ref()?, job)
    }

    /// The job whose log this very file is. The error says why Slurm, though present, cannot tell.
    pub fn owner_of(&self, path: &Path, logs: &[Digest]) -> Result<Option<JobRecords>, String> {
        let owner =
            |slurm| log_owner::find(slurm, path, logs, self.script.as_deref(), &self.site.catalog);
        self.slurm.as_ref().map_or(Ok(None), owner)
    }

    pub fn script_of(&self, job: &JobRecords) -> Option<Rc<JobScript>> {
        job_script::of_job(self.slurm.as_ref(), job, self.script.as_deref(), &self.site.catalog)
            .map(Rc::new)
    }

    /// From Slurm, else from site.toml.
    pub fn cluster(&self, user: Option<&str>) -> Rc<Cluster> {
        let read = || {
            let live = self.slurm.as_ref().and_then(|slurm| slurm.recent_cluster(user).ok());
            Rc::new(live.unwrap_or_else(|| self.site.config.cluster()))
        };
        self.clusters.borrow_mut().entry(user.map(str::to_owned)).or_insert_with(read).clone()
    }

    /// The cluster if it has been read, else what is known without asking it.
    pub fn cluster_so_far(&self, user: Option<&str>) -> Rc<Cluster> {
        let read = self.clusters.borrow().get(&user.map(str::to_owned)).cloned();
        read.unwrap_or_else(|| {
            let version = self.slurm.as_ref().and_then(Slurm::version).map(str::to_owned);
            let bare = |version| Cluster { version: Some(version), ..Cluster::default() };
            Rc::new(version.map_or_else(|| self.site.config.cluster(), bare))
        })
    }

    /// Holds the run's request against the cluster itself.
    pub fn measure(&self, run: &mut Run) {
        if let Some((record, request)) = run.unmeasured.take() {
            let cluster = self.cluster(run.other_owner.as_deref());
            hold_against(&cluster, run, &record, &request);
        }
    }

    /// Against site.toml for now, unless the job waits for a limit, which decides what is said of it.
    fn start_measuring(&self, run: &mut Run, record: &Record, request: Request) {
        if run.job().is_some_and(job_facts::waits_for_a_limit) {
            return hold_against(&self.cluster(run.other_owner.as_deref()), run, record, &request);
        }
        hold_against(&self.site.config.cluster(), run, record, &request);
        run.unmeasured = self.slurm.is_some().then(|| (record.clone(), request));
    }

    /// A run of which nothing but `job` is known.
    pub fn bare_run(&self, source: &str, job: Option<Job>) -> Run {
        let cluster = slurm::chosen_cluster().filter(|name| slurm::is_one_cluster(name));
        let site = SiteFacts { cluster, ..self.site.config.facts() };
        let facts = Facts { job, site, ..Facts::default() };
        Run { source: source.to_owned(), facts, ..Run::default() }
    }

    /// Every file to which the task writes output.
    pub fn outputs_of(&self, task: &Task) -> Vec<PathBuf> {
        let own = log_paths::locate(self.slurm.as_ref(), task).paths;
        own.into_iter().chain(redirections::written(task)).collect()
    }

    /// For a job that is only compared with.
    pub fn run_of_job(&self, id: &JobId) -> Result<Run> {
        self.run_of_first(&self.look_up(id)?).ok_or_else(|| anyhow!("job {id} has no record"))
    }

    pub fn run_of_first(&self, job: &JobRecords) -> Option<Run> {
        let script =
            job_script::of_job(self.slurm.as_ref(), job, None, &self.site.catalog).map(Rc::new);
        Some(self.run_of_task(&Task { record: job.records.first()?, script: script.as_ref(), job }))
    }

    /// The runs whose logs lie beside `log`, and are named like it.
    pub fn runs_beside(&self, log: &Path) -> impl Iterator<Item = Run> {
        logs_beside::of_same_pattern(log).into_iter().filter_map(|path| {
            let logs = self.reader.files(&path, &files::with_sibling(&path)).ok()?;
            Some(self.run_of_other_logs(&path, logs))
        })
    }

    /// For logs that are only compared with.
    pub fn run_of_other_logs(&self, path: &Path, mut logs: Vec<Digest>) -> Run {
        let record = pasted::take_records(&mut logs).into_iter().next();
        let run = self.run_of_paste(&path.to_string_lossy(), record, None, &[]);
        Run { logs, workplace: workplace::of_log(path), ..run }
    }

    pub fn run_of_task(&self, task: &Task) -> Run {
        let record = task.record;
        let mut job = task.describe(self.slurm.as_ref());
        let asked = task.script.map(|script| script.submission.request());
        let is_unwell = job.step.is_some() || !(record.is("RUNNING") || record.is("COMPLETED"));

        let located = log_paths::locate(self.slurm.as_ref(), task);
        job.log = located.log;
        let mut written = redirections::written(task);
        written.retain(|path| !located.paths.contains(path));
        let (mut paths, other_outputs): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|path| files::is_log_name(path));
        paths.extend(located.paths);
        let logs = self.reader.of_job(record, &paths);
        if record.is("TIMEOUT") || shortage::is_shown(&logs, &self.site.catalog) {
            shortage::learn(&mut job, &logs, &self.site.catalog, true);
        }
        let mut completed_runs = Vec::new();
        // A job that completed needs no history unless its log may hold an error.
        let may_have_failed = is_unwell || logs.iter().any(|log| !log.hits.is_empty());
        match &self.slurm {
            Some(slurm) if record.is("RUNNING") => {
                live::learn_from_logs(&mut job, record, &logs);
                live::learn_from_samples(&mut job, slurm, &task.job.records, &task.job.samples);
            }
            Some(slurm) if record.has_ended() && record.nodelist.is_some() && may_have_failed => {
                completed_runs = task.recall(&mut job, slurm);
            }
            _ => {}
        }

        let had = job_facts::request(record);
        let step = job.step.clone().unwrap_or_default();
        let is_own = record.uid == Some(crate::input::own_uid());
        let mut run = Run {
            source: format!("job {}", job.id.as_deref().unwrap_or_default()),
            logs,
            other_outputs: if record.is("FAILED") { other_outputs } else { Vec::new() },
            granted: Request { mem: job.mem, ..had.clone() },
            granted_to_step: Request { mem: step.mem, time: step.time_limit, ..Request::default() },
            script: task.script.cloned(),
            is_later_component: record.id.as_ref().is_some_and(|id| id.component > Some(0)),
            workplace: self.may_probe.then(|| workplace::of_task(task)).flatten(),
            particulars: task.particulars(),
            completed_runs,
            last_good: None,
            other_owner: record.user.clone().filter(|_| !is_own),
            unmeasured: None,
            facts: Facts {
                script: task.script.map(|script| script.submission.facts()),
                request: asked.or(Some(had.clone())),
                ..self.bare_run("", Some(job)).facts
            },
        };
        if is_unwell {
            self.start_measuring(&mut run, record, had);
        }
        run
    }

    /// For logs whose job Slurm has not confirmed: one run, and one more for each other way in
    /// which the jobs of a pasted table fare. `file` is the log's path, if it has one.
    pub fn runs_of_logs(
        &self,
        source: &str,
        mut logs: Vec<Digest>,
        file: Option<&Path>,
    ) -> Vec<Run> {
        let mut records = pasted::take_records(&mut logs).into_iter();
        let mut workplace = file.filter(|_| self.may_probe).and_then(workplace::of_log);
        let script = match (&self.script, file.zip(workplace.as_mut())) {
            (Some(named), _) => job_script::of_file(named, file, true),
            (None, Some((log, workplace))) => script_beside::find(log, &logs, workplace)
                .and_then(|found| job_script::of_file(&found, file, false)),
            (None, None) => None,
        };
        let mut first = self.run_of_paste(source, records.next(), script.map(Rc::new), &logs);
        if let Some(mut gpu) = logs.iter().find_map(|log| log.gpu.clone()) {
            first.facts.site.learn_gpus(&self.cluster(None).partitions);
            gpu.choose_among(&first.facts.site.gpus);
            first.facts.gpu = Some(gpu);
        }
        let others = records.map(|record| self.run_of_paste(source, Some(record), None, &[]));
        std::iter::once(Run { logs, workplace, ..first }).chain(others).collect()
    }

    /// If the only line could be a reason copied out of squeue's last column.
    pub fn run_of_pending_reason(&self, run: &Run) -> Option<Run> {
        let record = pasted::pending_reason(&run.logs)?;
        Some(self.bare_run(&run.source, Some(job_facts::describe(&record, None))))
    }

    /// A script that has not run, in the folder that it would be submitted from.
    pub fn run_of_script(&self, path: &Path) -> Option<Run> {
        Some(Run {
            script: Some(Rc::new(job_script::of_file(path, None, true)?)),
            workplace: self.may_probe.then(workplace::for_submission).flatten(),
            ..self.bare_run(&path.to_string_lossy(), None)
        })
    }

    /// What sbatch said just now, in this folder, instead of taking `script`.
    pub fn run_of_refusal(&self, complaint: Digest, script: Option<JobScript>) -> Run {
        let logs = vec![complaint];
        let run = self.run_of_paste("sbatch", None, script.map(Rc::new), &logs);
        Run { logs, workplace: self.may_probe.then(workplace::for_submission).flatten(), ..run }
    }

    fn run_of_paste(
        &self,
        source: &str,
        mut record: Option<Record>,
        script: Option<Rc<JobScript>>,
        logs: &[Digest],
    ) -> Run {
        let mut run = self.bare_run(source, None);
        let has_own_limit = record.as_ref().is_some_and(|it| it.request.time.is_some());
        let is_short = record.as_ref().is_some_and(|it| it.is("TIMEOUT"))
            || shortage::is_shown(logs, &self.site.catalog);
        if is_short {
            record.get_or_insert_default();
        }
        if let Some(JobScript { submission, .. }) = script.as_deref() {
            let request = submission.request();
            job_facts::assume(record.get_or_insert_default(), &request);
            run.facts.script = Some(submission.facts());
            run.facts.request = Some(request);
        }
        run.script = script;
        let Some(record) = record else { return run };
        let job = run.facts.job.insert(job_facts::describe(&record, None));
        if is_short {
            shortage::learn(job, logs, &self.site.catalog, has_own_limit);
        }
        match run.facts.request.clone() {
            Some(request) => self.start_measuring(&mut run, &record, request),
            // A paste with no script may be from any cluster.
            None => job_facts::advise(job, &record, None, &self.site.config.cluster()),
        }
        run
    }
}

/// Adds how `request` fits the cluster, and what the job may ask for instead.
fn hold_against(cluster: &Cluster, run: &mut Run, record: &Record, request: &Request) {
    let asked = run.script.as_ref().map(|script| script.submission.request());
    run.facts.partition = fit::fit(request, cluster);
    run.facts
        .job
        .iter_mut()
        .for_each(|job| job_facts::advise(job, record, asked.as_ref(), cluster));
}
