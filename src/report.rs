//! A diagnosis. Serialised, it is the JSON of schema 1: fields may be added, never changed.

use std::ops::Range;
use std::rc::Rc;

use serde::Serialize;
use slurmdoc_index::template::Scope;
use slurmdoc_index::{Blame, Kind, Level};

use crate::facts::{Frame, ScriptLine};
use crate::script::ScriptFile;
use crate::script::edit::NewValue;
use crate::script::rewrite::Replacement;

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub source: String,
    pub job: Option<JobSummary>,
    pub verdict: Verdict,
    /// Errors were printed, and the logs do not show whether the job survived them.
    #[serde(rename = "in_doubt")]
    pub is_in_doubt: bool,
    pub cause: Option<Finding>,
    pub consequences: Vec<Finding>,
    pub notes: Vec<Finding>,
    pub related: Vec<Related>,
    /// The id or the log of a run that worked, and what has changed since.
    pub compared_with: Option<String>,
    pub changes: Vec<Change>,
    /// In an array, the tasks with this cause, as `--array` takes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<String>,
    /// The end of the log, for drafting an entry where no failure was seen.
    #[serde(skip)]
    pub last_line: Option<Evidence>,
    /// Those that entries captured as `node`.
    #[serde(skip)]
    pub nodes: Vec<String>,
    /// What support staff would ask for, as labels and values.
    #[serde(skip)]
    pub particulars: Vec<(String, String)>,
    /// What `--fix` would do, or why it can do nothing.
    #[serde(skip)]
    pub mend: Result<Mend, String>,
    /// What `--fix` did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Fixed>,
}

#[derive(Debug, Clone, Serialize)]
pub struct JobSummary {
    pub id: String,
    pub name: Option<String>,
    pub state: Option<String>,
    /// Seconds.
    pub elapsed: Option<u64>,
    pub nodes: Option<String>,
    pub logs: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub text: String,
    /// The names of what changed, by which an error may mention it.
    #[serde(skip)]
    pub subjects: Vec<String>,
    /// It deserves a look whatever the error says.
    #[serde(skip)]
    pub is_conspicuous: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Script,
    Request,
    Code,
    Package,
    Module,
    Input,
    Node,
    Log,
}

impl Change {
    pub fn new(kind: ChangeKind, text: String) -> Change {
        Change { kind, text, subjects: Vec::new(), is_conspicuous: false }
    }

    pub fn about(self, subjects: impl IntoIterator<Item = String>) -> Change {
        Change { subjects: subjects.into_iter().collect(), ..self }
    }
}

/// A script on disk, and the text that it should have.
#[derive(Debug, Clone)]
pub struct Mend {
    pub file: Rc<ScriptFile>,
    pub text: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Fixed {
    pub script: String,
    pub original: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Diagnosed,
    Unrecognised,
    Clean,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Finding {
    /// `None` for a guess.
    pub id: Option<String>,
    pub title: String,
    /// `title` may be this job's own.
    #[serde(skip)]
    pub entry_title: String,
    pub level: Level,
    pub blame: Option<Blame>,
    /// Markdown.
    pub explanation: String,
    pub remedy: String,
    /// The rest of what the entry says.
    pub more: String,
    /// What probes saw.
    pub observations: Vec<String>,
    pub action: Option<Action>,
    pub evidence: Vec<Evidence>,
    pub kind: Kind,
    pub from_site: bool,
    /// How often it was seen. In a large log there may be more.
    pub count: usize,
    #[serde(skip)]
    pub may_be_more: bool,
    /// No line of a log fired it.
    #[serde(skip)]
    pub is_from_facts: bool,
    /// A note on a fault of its own, which the job would still have once the cause was mended.
    #[serde(skip)]
    pub is_second_fault: bool,
    pub ranks: Vec<u32>,
    pub frame: Option<Frame>,
    pub script_line: Option<ScriptLine>,
    #[serde(skip)]
    pub steps: Steps,
    /// The values that it was filled in with, for saying it again in another way.
    #[serde(skip)]
    pub scope: Scope,
}

/// What the remedy asks for, with this job's values.
#[derive(Debug, Clone, Default)]
pub struct Steps {
    pub options: Vec<(String, NewValue)>,
    pub replacements: Vec<Replacement>,
    pub commands: Vec<String>,
}

/// The one thing to do. With both parts applied, the job is meant to succeed.
#[derive(Debug, Clone, Serialize)]
pub struct Action {
    pub summary: String,
    /// What `--fix` does to the batch script.
    pub diff: Option<String>,
    /// Shell lines to run in the job's working directory.
    pub commands: Vec<String>,
}

/// A check's finding, and the script with that mended.
pub struct Checked {
    pub finding: Finding,
    pub fixed: Option<String>,
    /// The bytes of the statements that it is about.
    pub statements: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Evidence {
    pub file: String,
    pub line: u64,
    pub end_line: u64,
    pub text: String,
    /// The decisive bytes of the first line of `text`.
    #[serde(skip)]
    pub highlight: Range<usize>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Related {
    pub id: String,
    pub title: String,
}

/// What `slurmdoc check` found in one script.
#[derive(Debug, Clone, Serialize)]
pub struct CheckReport {
    pub source: String,
    /// After `--fix`, those that remain.
    pub findings: Vec<Finding>,
    /// `slurm` or `site.toml`, if the request was held against a cluster.
    pub cluster: Option<&'static str>,
    /// Every fix together, as a unified diff.
    pub diff: String,
    /// Where `--fix` kept the original.
    pub original: Option<String>,
    /// Only the `#SBATCH` lines were checked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub too_large: bool,
}

impl Report {
    /// One that has found nothing.
    pub fn new(source: &str) -> Report {
        Report {
            source: source.to_owned(),
            job: None,
            verdict: Verdict::Clean,
            is_in_doubt: false,
            cause: None,
            consequences: Vec::new(),
            notes: Vec::new(),
            related: Vec::new(),
            compared_with: None,
            changes: Vec::new(),
            tasks: None,
            last_line: None,
            nodes: Vec::new(),
            particulars: Vec::new(),
            mend: Err("no failure was found".to_owned()),
            fixed: None,
        }
    }

    /// The ids of the entries that it names, the cause first.
    pub fn entries(&self) -> impl Iterator<Item = &String> {
        let findings = self.cause.iter().chain(&self.consequences).chain(&self.notes);
        findings.flat_map(|finding| &finding.id).chain(self.related.iter().map(|entry| &entry.id))
    }

    pub fn is_failure(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.level == Level::Error)
    }
}
