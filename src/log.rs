//! Bytes of any amount to a bounded [`Digest`].
//!
//! A fast pass keeps the parts of a large log that matter. Those, or all of a small log, are then
//! cleaned and matched carefully.

mod clean;
mod decode;
mod english;
mod excerpts;
mod flood;
mod frames;
mod gpu;
mod job_table;
mod json;
mod marks;
mod matching;
mod outline;
pub mod own_report;
mod pace;
mod prefix;
pub mod progress;
pub mod signs;
pub mod stamps;
pub mod stated;
mod tap;
mod traceback;
mod view;

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use slurmdoc_index::Catalog;

pub use clean::Line;
pub use frames::user_frame_near;
pub use matching::{Captures, Hit, Match};
pub use outline::Outline;
pub use pace::Pace;
pub use traceback::{Link, Traceback};

use crate::facts::Gpu;
use excerpts::Excerpts;
use gpu::GpuLog;
use job_table::JobTable;
use matching::Cues;
use tap::Tap;
use view::View;

pub struct Digest {
    /// The file's name as the user knows it.
    pub name: String,
    /// The lines that were kept, without blank ones. One source line can give several.
    pub lines: Vec<Line>,
    /// In the order of their lines.
    pub hits: Vec<Hit>,
    pub tracebacks: Vec<Traceback>,
    /// Whether every line was kept.
    pub is_whole: bool,
    /// Why the end of the file could not be read.
    pub cut_short: Option<String>,
    /// If the log is a CSV of nvidia-smi's samples.
    pub gpu: Option<Gpu>,
    view: View,
}

impl Digest {
    /// Scans a large plain file on up to `threads` threads; by default a few.
    pub fn of_file(
        name: &str,
        file: &File,
        catalog: &Catalog,
        threads: Option<usize>,
    ) -> io::Result<Digest> {
        match decode::plain_length(file)?.filter(|&length| length > excerpts::WHOLE_BYTES) {
            // Every row of a table counts, so they are read in order.
            Some(length) if !starts_with_table(file) => {
                Ok(Digest::new(name, excerpts::of_file(file, length, catalog, threads), catalog))
            }
            _ => Digest::of_stream(name, file, catalog),
        }
    }

    /// Fails with [`io::ErrorKind::InvalidData`] if the stream is not text.
    pub fn of_stream(name: &str, stream: impl Read, catalog: &Catalog) -> io::Result<Digest> {
        Digest::of_decoded(name, decode::text(name, stream)?, catalog)
    }

    pub fn of_text(name: &str, text: &str, catalog: &Catalog) -> Digest {
        Digest::of_decoded(name, text.as_bytes(), catalog).expect("reading a slice cannot fail")
    }

    fn of_decoded(name: &str, text: impl Read, catalog: &Catalog) -> io::Result<Digest> {
        let mut samples = Tap::<_, GpuLog>::new(text);
        let mut jobs = Tap::<_, JobTable>::new(&mut samples);
        let mut excerpts = excerpts::of_stream(&mut jobs, catalog)?;
        if let Some(rows) = jobs.finish().rows().filter(|_| !excerpts.is_whole) {
            excerpts.parts = rows;
        }
        Ok(Digest { gpu: samples.finish().summary(), ..Digest::new(name, excerpts, catalog) })
    }

    fn new(name: &str, excerpts: Excerpts, catalog: &Catalog) -> Digest {
        let mut lines = excerpts.lines();
        own_report::remove(&mut lines);
        let tracebacks = traceback::find(&mut lines);
        let mut view = View::new(&lines);
        let mut cues = Cues::of(&view, catalog);
        if english::translate(&mut lines, &cues.foreign, catalog) {
            view = View::new(&lines);
            cues = Cues::of(&view, catalog);
        }
        let hits = matching::find_hits(&view, cues, &lines, &tracebacks, catalog);
        let (is_whole, cut_short) = (excerpts.is_whole, excerpts.cut_short);
        Digest {
            name: name.to_owned(),
            lines,
            hits,
            tracebacks,
            is_whole,
            cut_short,
            gpu: None,
            view,
        }
    }

    /// Empties lines that are not the job's own output, so that they are evidence of nothing.
    pub fn blank(&mut self, is_foreign: impl Fn(&Line) -> bool) {
        let foreign: Vec<bool> = self.lines.iter().map(is_foreign).collect();
        self.hits.retain(|hit| !foreign[hit.first]);
        for (line, _) in self.lines.iter_mut().zip(foreign).filter(|(_, foreign)| *foreign) {
            let number = std::mem::take(line).number;
            line.number = number;
        }
    }

    /// Whether a traceback starts on `line` and the log ends before its exception. One that is
    /// chained to an earlier exception does not count, as that one tells more.
    pub fn starts_unfinished_traceback(&self, line: usize) -> bool {
        self.lines[line].text.contains(traceback::HEADER)
            && self.lines[..line].last().and_then(|above| traceback::link(&above.text)).is_none()
            && self.tracebacks.last().is_none_or(|last| last.exception < line)
    }

    /// The last command of a `set -x` trace. A closing `exit` only passes on a status.
    pub fn last_traced_command(&self) -> Option<String> {
        let mut commands = self.lines.iter().rev().filter_map(signs::traced_command);
        commands.find(|command| command.split(' ').next() != Some("exit")).map(str::to_owned)
    }

    pub fn traceback_starting_at(&self, line: usize) -> Option<&Traceback> {
        let next = self.tracebacks.partition_point(|traceback| traceback.exception < line);
        self.tracebacks.get(next).filter(|traceback| traceback.start == line)
    }

    /// The traceback whose exception is stated on `line`.
    pub fn traceback_ending_at(&self, line: usize) -> Option<&Traceback> {
        let found = self.tracebacks.binary_search_by_key(&line, |traceback| traceback.exception);
        found.ok().map(|at| &self.tracebacks[at])
    }
}

fn starts_with_table(file: &File) -> bool {
    let mut start = vec![0; 16 << 10];
    let filled = file.read_at(&mut start, 0).unwrap_or(0);
    let start = &start[..filled];
    tap::sample::<GpuLog>(start).summary().is_some() || tap::sample::<JobTable>(start).is_found()
}
