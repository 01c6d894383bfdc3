//! What a log says of its own job: in a site's prologue or epilogue, or a workflow manager's header.

use std::sync::LazyLock;

use regex::Regex;
use slurmdoc_index::units;

use super::{Digest, Line};
use crate::slurm;

/// A prologue or an epilogue is no longer than this.
const EDGE_LINES: usize = 80;
/// Shorter numbers in a file's name are usually seeds and sizes.
const ID_DIGITS: usize = 5;

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("it is fixed")
}

static TIME_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?:\btime[ _]?limit|\b(?:req(?:uested)?|reserved)[ _]?(?:wall)?[ _]?time",
        r"|\bwall[ _]?time (?:requested|limit)|requested resources:[ -~]* /) ?[:=]? ?",
        r"((?:\d+-)?\d+:\d\d:\d\d)",
    ))
});
static MEMORY: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?:\b(?:req(?:uested)?|reserved)[ _]?mem(?:ory)?|\bmem(?:ory)? (?:requested|reserved|per node))",
        r" ?[:=] ?([\d.]+ ?[MGT])i?B?n?(?:$|[ ,])|SLURM_MEM_PER_NODE ?[:=] ?(\d+)",
        r"|requested resources:[ -~]*\bmem=(\d+[MGT]),node=1\b",
    ))
});

fn edges(logs: &[Digest]) -> impl Iterator<Item = &Line> {
    logs.iter().flat_map(|log| {
        let (head, rest) = log.lines.split_at(log.lines.len().min(EDGE_LINES));
        rest.iter().rev().take(EDGE_LINES).chain(head)
    })
}

fn value<'a>(logs: &'a [Digest], pattern: &Regex) -> Option<&'a str> {
    let found = edges(logs).find_map(|line| pattern.captures(line.whole()))?;
    found.iter().skip(1).flatten().next().map(|value| value.as_str())
}

/// The one rule that a job of Snakemake's runs.
pub fn rule(logs: &[Digest]) -> Option<&str> {
    manager(logs).filter(|name| *name == "snakemake")?;
    edges(logs)
        .find_map(|it| it.text.trim_start_matches("local").strip_prefix("rule ")?.strip_suffix(':'))
}

fn rule_resource<'a>(logs: &'a [Digest], key: &str) -> Option<&'a str> {
    rule(logs)?;
    let list = edges(logs).find_map(|line| line.text.strip_prefix("resources: "))?;
    list.split(", ").find_map(|pair| pair.strip_prefix(key))
}

pub fn time_limit(logs: &[Digest]) -> Option<u64> {
    units::parse_time(value(logs, &TIME_LIMIT).or_else(|| rule_resource(logs, "runtime="))?)
        .filter(|time| *time > 0)
}

/// For each node.
pub fn memory(logs: &[Digest]) -> Option<u64> {
    units::parse_size(value(logs, &MEMORY).or_else(|| rule_resource(logs, "mem_mb="))?)
        .filter(|size| (1..1 << 32).contains(size))
}

/// The workflow manager that submitted the job, by the name or the header that it gives a job's log.
pub fn manager(logs: &[Digest]) -> Option<&'static str> {
    let is_named = |part| logs.iter().any(|log| log.name.contains(part));
    let has =
        |start, part| edges(logs).any(|it| it.text.starts_with(start) && it.text.contains(part));
    if is_named(".command.") {
        Some("nextflow")
    } else if is_named("slurm_logs/rule_") || has("Provided resources: ", "disk_mb=") {
        Some("snakemake")
    } else if has("Found canu:", "") && has("Running job ", " based on SLURM_ARRAY_TASK_ID") {
        Some("canu")
    } else {
        has("submitit ", "Starting with JobEnvironment").then_some("submitit")
    }
}

/// The job that Slurm names in `near`, else elsewhere in the logs, else that a log is named after.
pub fn job_id(near: &[Line], logs: &[Digest]) -> Option<String> {
    let mut lines = near.iter().take(EDGE_LINES).chain(edges(logs));
    let in_text = lines.find_map(|line| slurm::job_named_in(line.whole()));
    let in_name = || logs.iter().find_map(|log| id_in_name(log.name.rsplit('/').next()?));
    in_text.map(|id| id.to_string()).or_else(|| in_name().map(str::to_owned))
}

/// Only where it cannot well be anything else.
fn id_in_name(name: &str) -> Option<&str> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    if let Some(id) = stem.strip_prefix("slurm-").filter(|id| slurm::JobId::parse(id).is_some()) {
        return Some(id);
    }
    let is_long_number = |word: &&str| word.len() >= ID_DIGITS && word.parse::<u32>().is_ok();
    let mut numbers = stem.split(['-', '_', '.']).filter(is_long_number);
    let is_date = |word: &str| {
        word.len() == 8 && word.starts_with("20") && word.parse::<jiff::civil::Date>().is_ok()
    };
    numbers.next().filter(|id| numbers.next().is_none() && !is_date(id) && !id.ends_with("000"))
}
