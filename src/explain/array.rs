//! A whole array: one report for each cause, and the list that reruns the failed tasks.

use std::collections::{BTreeMap, HashMap};

use super::examine::Explainer;
use crate::facts::{Array, Job};
use crate::gather::{Ending, JobRecords, MAX_EXAMINED, ending};
use crate::report::Report;
use crate::run::{JobScript, Run};
use crate::slurm::{JobId, Outline, Record, task_list};

/// A longer list of tasks is cut in prose, though never in the command that reruns them.
const MAX_LIST_IN_PROSE: usize = 60;
/// Their values change when only some tasks are submitted.
const BOUND_VARIABLES: [&str; 4] = [
    "SLURM_ARRAY_TASK_COUNT",
    "SLURM_ARRAY_TASK_MAX",
    "SLURM_ARRAY_TASK_MIN",
    "SLURM_ARRAY_TASK_STEP",
];

/// The tasks with one cause, and the reports on the first of them.
struct Group {
    cause: (Option<String>, String),
    reports: Vec<Report>,
    tasks: Vec<u32>,
}

/// `finish` makes the reports on a run. It is spent only on the first task of each group.
pub(super) fn reports(
    explainer: &Explainer,
    found: &JobRecords,
    script: Option<&JobScript>,
    run_of: impl Fn(&Record) -> Run,
    finish: impl Fn(Run) -> Vec<Report>,
) -> Vec<Report> {
    let records: HashMap<&JobId, &Record> =
        found.records.iter().filter_map(|it| Some((it.id.as_ref()?, it))).collect();
    let mut groups: Vec<Group> = Vec::new();
    // For each ending, how many examined tasks each group got; `None` is "nothing wrong".
    let mut votes: HashMap<Ending, BTreeMap<Option<usize>, usize>> = HashMap::new();
    let mut unread = Vec::new();
    let mut examined = 0;
    for task in &found.outline {
        let is_new = !votes.contains_key(&ending(task));
        let record = records.get(&task.id).filter(|_| is_new || examined < MAX_EXAMINED);
        let Some(record) = record.filter(|_| is_new || task.state != "PENDING") else {
            unread.push(task);
            continue;
        };
        examined += 1;
        let run = run_of(record);
        let group = cause_of(&explainer.glance(&run)).map(|cause| {
            groups.iter().position(|it| it.cause == cause).unwrap_or_else(|| {
                groups.push(Group { cause, reports: finish(run), tasks: Vec::new() });
                groups.len() - 1
            })
        });
        if let Some(group) = group {
            groups[group].tasks.extend(task.indices());
        }
        *votes.entry(ending(task)).or_default().entry(group).or_default() += 1;
    }
    for task in unread.iter().filter(|task| task.failed() || task.state == "PENDING") {
        let likeliest = votes.get(&ending(task)).and_then(|it| it.iter().max_by_key(|it| it.1));
        if let Some((Some(group), _)) = likeliest {
            groups[*group].tasks.extend(task.indices());
        }
    }

    groups.sort_by_key(|it| (!it.reports[0].is_failure(), std::cmp::Reverse(it.tasks.len())));
    let mut array = summary(found, script, &groups);
    array.unread = unread.iter().filter(|task| task.failed()).count() as u64;
    let source = format!("job {}", array.id);
    let job = Job { array: Some(array), trouble: found.trouble.clone(), ..Job::default() };
    let overview = explainer.report(&explainer.gatherer.bare_run(&source, Some(job)));
    let mut reports: Vec<Report> = groups.into_iter().flat_map(labelled).collect();
    for report in &mut reports {
        report.notes.retain(|note| overview.notes.iter().all(|other| other.id != note.id));
    }
    match reports.last_mut() {
        Some(last) => last.notes.extend(overview.notes),
        None => reports.push(overview),
    }
    reports
}

/// An entry's id; for an error that no entry knows or that any program can give, its words too.
fn cause_of(report: &Report) -> Option<(Option<String>, String)> {
    let cause = report.cause.as_ref()?;
    let is_vague = cause.id.is_none() || cause.kind == slurmdoc_index::Kind::Generic;
    let words =
        cause.evidence.first().filter(|_| is_vague).map(|it| {
            crate::log::signs::shape(it.text.get(it.highlight.clone()).unwrap_or(&it.text))
        });
    Some((cause.id.clone(), words.unwrap_or_default()))
}

fn labelled(Group { mut reports, tasks, .. }: Group) -> Vec<Report> {
    let count = tasks.len();
    let list = task_list(tasks);
    let shown = match list.get(..MAX_LIST_IN_PROSE).and_then(|head| head.rsplit_once(',')) {
        Some((head, _)) => format!("{head}…"),
        None => list.clone(),
    };
    let report = &mut reports[0];
    if let Some(cause) = &mut report.cause {
        let label = if count == 1 { "Task".to_owned() } else { format!("{count} tasks:") };
        cause.explanation = format!("**{label} {shown}.** {}", cause.explanation);
    }
    report.tasks = Some(list);
    reports
}

fn summary(found: &JobRecords, script: Option<&JobScript>, groups: &[Group]) -> Array {
    let with = |is_meant: fn(&Outline) -> bool| {
        found.outline.iter().filter(move |task| is_meant(task)).flat_map(Outline::indices)
    };
    // A task that Slurm calls complete can have failed by its log.
    let mut diagnosed: Vec<u32> = (groups.iter().filter(|group| group.reports[0].is_failure()))
        .flat_map(|group| group.tasks.iter().copied())
        .collect();
    diagnosed.sort_unstable();
    let (mut failed, completed): (Vec<u32>, Vec<u32>) =
        with(|task| task.state == "COMPLETED" && !task.failed())
            .partition(|index| diagnosed.binary_search(index).is_ok());
    failed.extend(with(Outline::failed));
    let total = with(|_| true).count() as u64;
    let text = script.map_or("", |script| &script.submission.script.text);
    let throttle = script.and_then(|script| script.submission.value("array")?.split_once('%'));
    Array {
        id: found.outline[0].id.number.to_string(),
        total,
        completed: completed.len() as u64,
        failed: failed.len() as u64,
        unfinished: total - (completed.len() + failed.len()) as u64,
        unread: 0,
        rerun: (!failed.is_empty()).then(|| match throttle {
            Some((_, at_once)) => format!("{}%{at_once}", task_list(failed)),
            None => task_list(failed),
        }),
        command: script.map(command_without_array).unwrap_or_default(),
        bound_variable: BOUND_VARIABLES.into_iter().find(|it| text.contains(it)).map(str::to_owned),
    }
}

/// The words with which to submit other tasks of the same array.
fn command_without_array(script: &JobScript) -> Vec<String> {
    let invocation = &script.submission.invocation;
    if invocation.script.is_none() || invocation.is_wrapped() {
        return script.file.iter().map(|file| file.path.display().to_string()).collect();
    }
    let (options, rest) =
        script.words.split_at(script.words.len() - invocation.arguments.len() - 1);
    let mut kept = Vec::new();
    let mut options = options.iter();
    while let Some(word) = options.next() {
        match word.as_str() {
            "-a" | "--array" => drop(options.next()),
            _ if word.starts_with("--array=") || word.starts_with("-a") => {}
            _ => kept.push(word.clone()),
        }
    }
    [&kept, rest].concat()
}
