//! What a log of nvidia-smi's samples shows. Sizes are MiB, and shares and use are percentages.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Gpu {
    pub devices: Vec<Device>,
    /// Of the GPU with the most.
    pub samples: u64,
    pub seconds: Option<u64>,
    pub peak_memory: Option<u64>,
    /// How many of the GPUs were at work, or not. Those that give no utilisation are in neither.
    pub working: usize,
    pub idle: usize,
    /// Over the working GPUs.
    pub work: Option<Work>,
    pub smallest: Option<GpuType>,
    pub knows_types: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Device {
    pub index: String,
    pub name: Option<String>,
    pub mean_use: Option<u64>,
    pub peak_use: Option<u64>,
    pub peak_memory: Option<u64>,
    pub memory: Option<u64>,
}

/// A pause is the time before the first busy sample or after the last, or one long wait between.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Work {
    /// Outside pauses.
    pub mean_use: u64,
    pub waiting_share: u64,
    /// How often, on one GPU, work stopped and began again.
    pub dips: u64,
    /// Of the whole log.
    pub paused_share: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GpuType {
    /// As `--gres` takes it.
    pub name: String,
    #[serde(deserialize_with = "size")]
    pub memory: u64,
}

impl GpuType {
    /// A type whose name gives its size: `1g.12gb`, `a100_80gb`.
    pub fn from_name(name: &str) -> Option<GpuType> {
        let lower = name.to_lowercase();
        let last = lower.split(['.', '_', '-', '+']).rev().find_map(|part| part.strip_suffix("gb"));
        let gib: u32 = last?.parse().ok()?;
        Some(GpuType { name: name.to_owned(), memory: u64::from(gib) * 1024 })
    }

    fn is_slice(&self) -> bool {
        let is_mig = |part: &[u8]| part[0].is_ascii_digit() && part[1..] == *b"g.";
        self.name.as_bytes().windows(3).any(is_mig)
    }
}

impl Gpu {
    /// Samples can miss the peak, so a tenth is added. MIG slices cannot work together.
    pub fn choose_among(&mut self, types: &[GpuType]) {
        let Some(peak) = self.peak_memory else { return };
        let fits = |kind: &&GpuType| {
            kind.memory >= peak.saturating_add(peak / 10) && (self.working < 2 || !kind.is_slice())
        };
        self.smallest = types.iter().filter(fits).min_by_key(|kind| kind.memory).cloned();
        self.knows_types = !types.is_empty();
    }
}

/// MiB, or a size as Slurm takes it.
fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let mib = match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(mib) => u64::try_from(mib).ok(),
        toml::Value::String(text) => slurmdoc_index::units::parse_size(&text),
        _ => None,
    };
    mib.ok_or_else(|| serde::de::Error::custom("a GPU's memory is a size such as \"80G\""))
}
