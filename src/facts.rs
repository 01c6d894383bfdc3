//! What is known beside the log. Entries read it by these names; docs/facts.md lists them.

mod cluster;
pub mod gpu;
mod job;
mod partition;
pub mod readable;
mod request;
pub mod script;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cluster::{
    Account, Cluster, Limits, NodeKind, NodeState, Partition, Qos, Reservation, Tres,
};
pub use gpu::{Gpu, GpuType};
pub use job::{
    Array, Dependency, Earlier, Job, Limit, Listed, Live, Log, Progress, Retry, Row, Smaller, Step,
};
pub use partition::{Because, Fit, Misfit};
pub use request::Request;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Facts {
    pub job: Option<Job>,
    pub request: Option<Request>,
    pub script: Option<script::Script>,
    pub partition: Option<Fit>,
    pub site: SiteFacts,
    pub gpu: Option<Gpu>,
}

impl Facts {
    /// Whether there is more than the site's own settings.
    pub fn says_anything(&self) -> bool {
        self.job.is_some() || self.request.is_some() || self.gpu.is_some()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SiteFacts {
    pub name: Option<String>,
    pub support: Option<String>,
    /// The one that `-M` or `SLURM_CLUSTERS` names.
    #[serde(default)]
    pub cluster: Option<String>,
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub vars: BTreeMap<String, toml::Value>,
    #[serde(default)]
    pub gpus: Vec<GpuType>,
}

impl SiteFacts {
    /// Adds the GPU types of `partitions` whose names give their size.
    pub fn learn_gpus(&mut self, partitions: &[Partition]) {
        let open = partitions.iter().filter(|partition| !partition.restricted);
        let names = open.flat_map(|partition| &partition.nodes).flat_map(|nodes| nodes.gpus.keys());
        for kind in names.filter_map(|name| GpuType::from_name(name)) {
            if self.gpus.iter().all(|known| known.name != kind.name) {
                self.gpus.push(kind);
            }
        }
    }
}

/// The state of the job's log files themselves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct LogFacts {
    /// Every one of them is empty.
    pub empty: bool,
    /// The error that ended reading early.
    pub cut_short: Option<String>,
    /// The line on which the last run starts, if an earlier one in the file failed.
    pub last_run_line: Option<u64>,
    /// The file that holds those runs.
    pub shared_file: Option<String>,
    /// The last one that `set -x` traced.
    pub last_command: Option<String>,
}

impl LogFacts {
    pub fn may_fire_entries(&self) -> bool {
        self.empty || self.cut_short.is_some() || self.last_run_line.is_some()
    }
}

/// The innermost frame of the user's own code.
#[derive(Debug, Default, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Frame {
    pub file: String,
    pub line: u64,
    pub function: Option<String>,
    pub code: Option<String>,
    /// The part of `code` that Python underlines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked: Option<String>,
    /// The error arose here, and not in a library that this frame called.
    pub is_innermost: bool,
    /// Otherwise, the Python package in which it arose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// The batch script's other lines on which the shell met the same fault.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_lines: Vec<u64>,
    /// The line and those that lead up to it, as the file has them.
    pub source: Vec<SourceLine>,
}

impl Frame {
    /// Slurm runs a copy of the batch script, under a name that the user never chose.
    pub fn is_in_batch_script(&self) -> bool {
        self.file.ends_with("/slurm_script")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    pub line: u64,
    pub text: String,
}

/// The command of the batch script that failed.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ScriptLine {
    pub file: String,
    pub line: u64,
    /// All of its lines.
    pub code: String,
}
