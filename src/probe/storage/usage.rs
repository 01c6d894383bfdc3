//! How much a folder holds, as far as there is time to count.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Instant;

use super::Resource;
use crate::probe::Scene;

const MAX_FILES: u64 = 60_000;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Amount {
    pub bytes: u64,
    pub files: u64,
}

impl Amount {
    pub fn of(self, resource: Resource) -> u64 {
        match resource {
            Resource::Bytes => self.bytes,
            Resource::Inodes => self.files,
        }
    }
}

impl std::ops::Add for Amount {
    type Output = Amount;

    fn add(self, other: Amount) -> Amount {
        Amount {
            bytes: self.bytes.saturating_add(other.bytes),
            files: self.files.saturating_add(other.files),
        }
    }
}

pub(super) fn in_words(amount: u64, resource: Resource) -> String {
    match resource {
        Resource::Bytes => indicatif::HumanBytes(amount).to_string(),
        Resource::Inodes => format!("{} files", indicatif::HumanCount(amount)),
    }
}

pub(super) struct Size {
    pub amount: Amount,
    is_complete: bool,
}

impl Size {
    pub fn sentence(&self, name: &str, resource: Resource) -> String {
        let bound = if self.is_complete { "" } else { "at least " };
        format!("{name} holds {bound}{}", in_words(self.amount.of(resource), resource))
    }
}

/// When one of `shares` equal parts of the probes' remaining time is over.
pub(super) fn share_of_time(scene: &Scene, shares: usize) -> Instant {
    let now = Instant::now();
    now + scene.deadline.saturating_duration_since(now) / shares as u32
}

pub(super) fn measure(folder: &Path, until: Instant) -> Size {
    let mut amount = Amount::default();
    for entry in walkdir::WalkDir::new(folder).same_file_system(true).into_iter().flatten() {
        if amount.files == MAX_FILES || Instant::now() > until {
            return Size { amount, is_complete: false };
        }
        let blocks = entry.metadata().map_or(0, |it| it.blocks());
        amount = amount + Amount { bytes: blocks.saturating_mul(512), files: 1 };
    }
    Size { amount, is_complete: true }
}
