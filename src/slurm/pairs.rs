//! scontrol's `Key=Value` output.

use super::{JobId, Record, values};
use crate::facts::Row;

/// These stand alone on their line, and their values are the user's own text.
const WHOLE_LINE: [&str; 9] = [
    "Command",
    "Comment",
    "AdminComment",
    "Extra",
    "StdErr",
    "StdIn",
    "StdOut",
    "SubmitLine",
    "WorkDir",
];

fn key_of(word: &str) -> Option<&str> {
    let (key, _) = word.split_once('=')?;
    let plain = |c: char| c.is_ascii_alphanumeric() || "/:_".contains(c);
    (key.starts_with(|c: char| c.is_ascii_uppercase()) && key.chars().all(plain)).then_some(key)
}

/// The pairs on one line. A value runs up to the next key, so it can hold spaces.
pub fn pairs(line: &str) -> Vec<(&str, &str)> {
    let line = line.trim();
    let mut keys = Vec::new();
    let mut offset = 0;
    for word in line.split(' ') {
        if let Some(key) = key_of(word) {
            keys.push((key, offset));
            let name_is_last = key == "JobName" && !line.contains(" UserId=");
            if name_is_last || (offset == 0 && WHOLE_LINE.contains(&key)) {
                break;
            }
        }
        offset += word.len() + 1;
    }
    let ends = keys.iter().skip(1).map(|(_, start)| *start);
    keys.iter()
        .zip(ends.chain([line.len()]))
        .map(|((key, start), end)| (*key, line[start + key.len() + 1..end].trim()))
        .collect()
}

pub fn get<'a>(pairs: &[(&str, &'a str)], key: &str) -> &'a str {
    let found = pairs.iter().find(|(name, _)| *name == key);
    found.map_or("", |(_, value)| value)
}

/// Collects the jobs of `scontrol show job`, skipping any other text.
#[derive(Default)]
pub struct JobReader {
    jobs: Vec<Record>,
}

impl JobReader {
    /// Returns whether the line was scontrol's.
    pub fn read(&mut self, line: &str, file: &str, number: u64) -> bool {
        let first = line.split_whitespace().next().and_then(key_of);
        // People also paste the state's line alone.
        let is_fragment =
            first == Some("JobState") && self.jobs.last().is_none_or(|job| job.state.is_some());
        if first == Some("JobId") || is_fragment {
            self.jobs.push(Record { from_controller: true, ..Record::default() });
        }
        let Some(job) = self.jobs.last_mut().filter(|_| first.is_some()) else {
            return false;
        };
        let pairs = pairs(line);
        for (key, value) in &pairs {
            match *key {
                "UserId" => {
                    let (name, uid) = value.split_once('(').unwrap_or((value, ""));
                    job.set("user", name);
                    job.set("uid", uid);
                }
                // For a job that failed, the exit code says more than the state.
                "JobState" | "ExitCode" => {
                    job.set(key, value);
                    let has_exited =
                        job.is("FAILED") && job.reason.as_deref() != Some("BadConstraints");
                    if *key == "JobState" || has_exited {
                        let text = match *key {
                            "JobState" => state_and_reason(&pairs),
                            _ => format!("JobState=FAILED {key}={value}"),
                        };
                        job.row = Some(Row { file: file.to_owned(), line: number, text });
                    }
                }
                // These belong to other records, or to `-d`'s lines for each node.
                "State" | "Name" | "Nodes" | "Partitions" => {}
                _ => job.set(key, value),
            }
        }
        if first == Some("JobId") {
            name_by_parent(job, &pairs);
        }
        true
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn finish(mut self) -> Vec<Record> {
        self.jobs.retain(|job| job.state.is_some());
        self.jobs
    }
}

/// The fields of the state's line that say anything.
fn state_and_reason(pairs: &[(&str, &str)]) -> String {
    let is_telling = |(key, value): &&(&str, &str)| {
        ["JobState", "Reason", "Dependency"].contains(key) && values::text(value).is_some()
    };
    let said = pairs.iter().filter(is_telling).map(|(key, value)| format!("{key}={value}"));
    said.collect::<Vec<_>>().join(" ")
}

/// Array tasks and parts of a heterogeneous job go by `parent_task` and `parent+part`.
fn name_by_parent(job: &mut Record, pairs: &[(&str, &str)]) {
    job.raw_id = job.id.as_ref().map(|id| id.number);
    let field = |key| values::text(get(pairs, key));
    let id = match (field("ArrayJobId"), field("HetJobId")) {
        (Some(array), _) => format!("{array}_[{}]", get(pairs, "ArrayTaskId")),
        (_, Some(leader)) => format!("{leader}+{}", get(pairs, "HetJobOffset")),
        _ => return,
    };
    job.id = JobId::parse(&id).or(job.id.take());
}
