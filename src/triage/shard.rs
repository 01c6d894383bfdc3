//! Splitting the work over a job array, and putting the results together again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail};
use slurmdoc_index::Catalog;

use crate::tally::{Summary, Tally};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// FNV-1a, which every machine and release computes alike.
    pub(super) fn owns(self, name: &[u8]) -> bool {
        let hash = name.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        (hash ^ hash >> 32) % self.count == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parsed = text.split_once('/').and_then(|(number, count)| {
            Some(Shard { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        parsed
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("write it as K/N, with K from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// Adds up results in JSON. A folder stands for its `.json` files. Shards must be complete.
pub fn merge(paths: &[PathBuf], catalog: &Catalog) -> Result<Tally> {
    let mut total = Tally::default();
    let mut whole = None;
    let mut seen: BTreeMap<u64, BTreeMap<u64, PathBuf>> = BTreeMap::new();
    for path in paths.iter().map(|path| result_files(path)).collect::<Result<Vec<_>>>()?.concat() {
        let (tally, shard) = read(&path).with_context(|| {
            format!(
                "cannot merge {}, which should be the output of triage --format json",
                path.display()
            )
        })?;
        if let Some(shard) = shard
            && let Some(twin) =
                seen.entry(shard.count).or_default().insert(shard.number, path.clone())
        {
            bail!(
                "{} and {} are both shard {shard}; give each shard once",
                twin.display(),
                path.display()
            );
        }
        if shard.is_none() {
            whole = Some(path);
        }
        total.absorb(tally);
    }
    if let Some(whole) = whole.filter(|_| !seen.is_empty()) {
        bail!("{} is a whole result, not a shard; merge the shards alone", whole.display());
    }
    if seen.len() > 1 {
        bail!("the shards come from runs with different N; merge those of one run");
    }
    for (&count, numbers) in &seen {
        if let Some(number) = (1..=count).find(|number| !numbers.contains_key(number)) {
            bail!(
                "{} of {count} shards are missing; run --shard {number}/{count} and any others again",
                count - numbers.len() as u64
            );
        }
    }
    total.follow_aliases(catalog);
    Ok(total)
}

fn result_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let children = fs::read_dir(path)
        .with_context(|| format!("cannot list {}", path.display()))?
        .flatten()
        .map(|child| child.path());
    let files: Vec<PathBuf> =
        children.filter(|file| file.extension().is_some_and(|end| end == "json")).collect();
    if files.is_empty() {
        bail!(
            "{} holds no .json files; write them with triage --shard K/N --format json",
            path.display()
        );
    }
    Ok(files)
}

fn read(path: &Path) -> Result<(Tally, Option<Shard>)> {
    let summary: Summary =
        serde_json::from_reader(std::io::BufReader::new(crate::input::open(path)?))?;
    if summary.schema != 1 {
        bail!("it has schema {}, from a later slurmdoc", summary.schema);
    }
    let shard = summary
        .shard
        .as_deref()
        .map(str::parse)
        .transpose()
        .map_err(|reason: &str| anyhow!("its shard is wrong: {reason}"))?;
    Ok((summary.into(), shard))
}
