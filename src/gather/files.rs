//! Which files are logs, and which of them belong to one job.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

const COMPRESSIONS: [&[u8]; 3] = [b".gz", b".zst", b""];
/// Standard output's extension, and standard error's.
const PAIRS: [(&[u8], &[u8]); 6] = [
    (b"out", b"err"),
    (b"stdout", b"stderr"),
    (b"o", b"e"),
    (b"output", b"error"),
    (b"OU", b"ER"),
    (b"log", b"err"),
];
const MAX_DEPTH: usize = 3;

/// A file's name as its stem, its extension, and any job id after that: `job`, `e`, `123`.
fn parts(path: &Path) -> Option<(&[u8], &[u8], &[u8])> {
    let name = path.file_name()?.as_bytes();
    let name = COMPRESSIONS.iter().find_map(|end| name.strip_suffix(*end))?;
    let id_start = name.iter().rposition(u8::is_ascii_alphabetic)? + 1;
    let dot = name[..id_start].iter().rposition(|&byte| byte == b'.')?;
    Some((&name[..=dot], &name[dot + 1..id_start], &name[id_start..]))
}

/// `path` and the other stream of its job, standard output first.
pub fn with_sibling(path: &Path) -> Vec<PathBuf> {
    let Some((stem, extension, id)) = parts(path) else { return vec![path.to_owned()] };
    let existing = |extension: &[u8]| {
        let named = COMPRESSIONS.iter().rev().map(|end| {
            path.with_file_name(OsStr::from_bytes(&[stem, extension, id, end].concat()))
        });
        named.into_iter().find(|other| other.is_file())
    };
    let pair = PAIRS.iter().find_map(|&(out, err)| match extension {
        _ if extension == out => existing(err).map(|other| vec![path.to_owned(), other]),
        _ if extension == err => existing(out).map(|other| vec![other, path.to_owned()]),
        _ => None,
    });
    pair.unwrap_or_else(|| vec![path.to_owned()])
}

pub fn is_log_name(path: &Path) -> bool {
    let Some((stem, extension, id)) = parts(path) else { return false };
    let is_stream = PAIRS.iter().any(|&(out, err)| extension == out || extension == err);
    let is_described = || {
        ["log", "out", "err", "slurm"]
            .iter()
            .any(|word| memchr::memmem::find(stem, word.as_bytes()).is_some())
    };
    // a.out is a program; a bare .o is an object file.
    is_stream && (stem, extension) != (b"a.", b"out") && (extension.len() > 1 || !id.is_empty())
        || extension == b"txt" && is_described()
}

/// The logs in `folder` and a little below it, job by job.
pub fn jobs_in(folder: &Path) -> io::Result<Vec<Vec<PathBuf>>> {
    let mut logs = BTreeSet::new();
    collect(folder, MAX_DEPTH, &mut logs)?;
    let mut jobs = Vec::new();
    while let Some(log) = logs.pop_first() {
        let mut job = with_sibling(&log);
        job.retain(|path| *path == log || logs.remove(path));
        jobs.push(job);
    }
    Ok(jobs)
}

fn collect(folder: &Path, depth: usize, logs: &mut BTreeSet<PathBuf>) -> io::Result<()> {
    for child in fs::read_dir(folder)?.flatten() {
        let path = child.path();
        if child.file_type().is_ok_and(|kind| kind.is_dir()) {
            if depth > 1 && !child.file_name().as_bytes().starts_with(b".") {
                // Someone else's private folder is no reason to give up on the rest.
                collect(&path, depth - 1, logs).ok();
            }
        } else if is_log_name(&path) && path.is_file() {
            logs.insert(path);
        }
    }
    Ok(())
}
