//! What a log says of its own job: in a site's prologue or epilogue, or a workflow manager's header.

use std::sync::LazyLock;

use regex::Regex;
use slurmdoc_index::{Catalog, Entry, units};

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

/// `word` spares most logs the making of the regex.
fn value<'a>(logs: &'a [Digest], word: &str, pattern: &LazyLock<Regex>) -> Option<&'a str> {
    let is_about_it = |line: &&str| {
        let lower = line.to_ascii_lowercase();
        ["req", "reserved", "limit", "per node", "per_node"].iter().any(|it| lower.contains(it))
            && (lower.contains(word) || lower.contains("requested"))
    };
    let found =
        edges(logs).map(Line::whole).filter(is_about_it).find_map(|it| pattern.captures(it))?;
    found.iter().skip(1).flatten().next().map(|value| value.as_str())
}

pub fn time_limit(logs: &[Digest], manager: Option<&Entry>) -> Option<u64> {
    let stated = value(logs, "time", &TIME_LIMIT).map(str::to_owned);
    units::parse_time(&stated.or_else(|| setting(logs, manager?, "time"))?).filter(|time| *time > 0)
}

/// For each node.
pub fn memory(logs: &[Digest], manager: Option<&Entry>) -> Option<u64> {
    let stated = value(logs, "mem", &MEMORY).map(str::to_owned);
    units::parse_size(&stated.or_else(|| setting(logs, manager?, "mem"))?)
        .filter(|size| (1..1 << 32).contains(size))
}

/// The workflow manager that submitted the job, by the name or the header that it gives a job's log.
pub fn manager<'a>(logs: &[Digest], catalog: &'a Catalog) -> Option<&'a Entry> {
    let wrote = |manager: &Entry, log: &Digest| {
        manager.log_names.iter().any(|part| log.name.contains(part))
            || manager.headers.iter().any(|header| !log.find(header).is_empty())
    };
    catalog.managers().find(|manager| logs.iter().any(|log| wrote(manager, log)))
}

/// The first value of a capture in the manager's `context`.
pub fn setting(logs: &[Digest], manager: &Entry, capture: &str) -> Option<String> {
    let matches = logs.iter().flat_map(|log| manager.context.iter().flat_map(|it| log.find(it)));
    matches.flat_map(|it| it.captures).find(|(name, _)| name == capture).map(|(_, value)| value)
}

/// The job that Slurm names in `near`, else elsewhere in the logs, else that a log is named after.
pub fn job_id(near: &[Line], logs: &[Digest]) -> Option<String> {
    let mut lines = near.iter().take(EDGE_LINES).chain(edges(logs));
    let in_text = lines.find_map(|line| slurm::job_named_in(line.whole()));
    let in_name = || logs.iter().find_map(|log| id_in_name(&log.name));
    in_text.map(|id| id.to_string()).or_else(|| in_name().map(str::to_owned))
}

pub fn is_named_after_a_job(log: &Digest) -> bool {
    id_in_name(&log.name).is_some()
}

/// Only where it cannot well be anything else.
fn id_in_name(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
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
