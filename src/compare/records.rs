//! Changes in what two runs asked for, ran and ran on.

use similar::{DiffTag, TextDiff};
use slurmdoc_index::units::{format_size, format_walltime};

use crate::facts::Request;
use crate::report::{Change, ChangeKind};
use crate::run::Run;

const MAX_SCRIPT_CHANGES: usize = 5;

type Written = fn(&Request) -> Option<String>;

const OPTIONS: [(&str, Written); 9] = [
    ("mem", |it| it.mem.map(format_size)),
    ("time", |it| it.time.map(format_walltime)),
    ("partition", |it| it.partition.clone()),
    ("nodes", |it| it.nodes.map(|count| count.to_string())),
    ("ntasks", |it| it.ntasks.map(|count| count.to_string())),
    ("cpus-per-task", |it| it.cpus_per_task.map(|count| count.to_string())),
    ("gpus", |it| it.gpus.or(it.gpus_per_node).map(|count| count.to_string())),
    ("constraint", |it| it.constraint.clone()),
    ("qos", |it| it.qos.clone()),
];

pub(super) fn changes(failed: &Run, good: &Run) -> Vec<Change> {
    let mut changes = request(failed, good);
    changes.extend(arguments(failed, good));
    changes.extend(script(failed, good).into_iter().flatten().take(MAX_SCRIPT_CHANGES));
    changes.extend(node(failed, good));
    changes
}

fn request(failed: &Run, good: &Run) -> Vec<Change> {
    // What Slurm granted is certain; the script tells the rest.
    let value = |run: &Run, written: Written| {
        written(&run.granted).or_else(|| written(run.facts.request.as_ref()?))
    };
    let are_recorded = [failed, good].iter().all(|run| run.granted != Request::default());
    let change = |(option, written): (&str, Written)| {
        let (now, then) = (value(failed, written), value(good, written));
        let text = match (now, then) {
            (Some(now), Some(then)) if now != then => {
                format!("--{option} is {now}, and was {then}")
            }
            (None, Some(then)) if ["gpus", "constraint"].contains(&option) => {
                format!("--{option} is not set, and was {then}")
            }
            _ => return None,
        };
        // Another partition, or the loss of a GPU, can bring about any kind of error.
        let is_conspicuous = ["partition", "gpus", "constraint"].contains(&option);
        Some(Change { is_conspicuous, ..Change::new(ChangeKind::Request, text) })
    };
    OPTIONS.into_iter().filter(|_| are_recorded).filter_map(change).collect()
}

fn arguments(failed: &Run, good: &Run) -> Option<Change> {
    let of = |run: &Run| Some(run.script.as_ref()?.submission.invocation.arguments.clone());
    let (now, then) = of(failed).zip(of(good)).filter(|(now, then)| now != then)?;
    let text =
        format!("the script's arguments are `{}`, and were `{}`", now.join(" "), then.join(" "));
    Some(
        Change::new(ChangeKind::Script, text)
            .about(now.into_iter().filter(|it| !then.contains(it))),
    )
}

/// One for each place in which the commands differ. Only Slurm's copy shows what a job ran.
fn script(failed: &Run, good: &Run) -> Option<Vec<Change>> {
    let now = &failed.script.as_ref()?.submission.script;
    let then = &good.script.as_ref().filter(|it| it.is_slurms_copy)?.submission.script;
    let diff = TextDiff::from_lines(&then.text, &now.text);
    let code = |lines: &[&str]| {
        let lines = lines.iter().map(|line| line.trim());
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect::<Vec<_>>()
            .join("; ")
    };
    let words = |code: &str| -> Vec<String> {
        let words = code.split(|c: char| !(c.is_alphanumeric() || "_.-".contains(c)));
        words.filter(|word| word.len() > 2).map(str::to_owned).collect()
    };
    let change = |op: &similar::DiffOp| {
        let old = code(&diff.old_slices()[op.old_range()]);
        let new = code(&diff.new_slices()[op.new_range()]);
        let place = format!("{}:{}", now.name, op.new_range().start + 1);
        let text = match (&*old, &*new) {
            _ if old == new => return None,
            ("", _) => format!("{place} is new: `{new}`"),
            (_, "") => format!("{place} no longer has `{old}`"),
            _ => format!("{place} is `{new}`, and was `{old}`"),
        };
        let (old, new) = (words(&old), words(&new));
        let differing = old.iter().chain(&new).filter(|it| old.contains(it) != new.contains(it));
        Some(Change::new(ChangeKind::Script, text).about(differing.cloned()))
    };
    Some(diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal).filter_map(change).collect())
}

fn node(failed: &Run, good: &Run) -> Option<Change> {
    let (job, other) = (failed.job()?, good.job()?);
    let text = match (
        job.earlier.as_ref().and_then(|it| it.bad_node.as_ref()),
        &job.gpu_type,
        &other.gpu_type,
    ) {
        (Some(node), ..) => format!(
            "it has failed only on {node}, more than once, and works on other nodes: `--exclude={node}`"
        ),
        (None, Some(now), Some(then)) if now != then => format!("the GPU is {now}, and was {then}"),
        _ => return None,
    };
    Some(Change { is_conspicuous: true, ..Change::new(ChangeKind::Node, text) })
}
