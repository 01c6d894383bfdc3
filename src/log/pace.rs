//! How long a job ran, how far it got and whether it had fallen silent, by its logs alone.

use super::progress::Loops;
use super::stamps::{self, Moment};
use super::{Line, signs};
use crate::facts::Progress;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
/// A shorter silence is no hang, however brisk the log was.
const LONG_SILENCE: u64 = 20 * MINUTE;
/// About this many lines wait in a program's buffer, and are lost when it is killed.
const BUFFERED_LINES: u64 = 100;
/// A log has a rhythm once one kind of line has come this often, over this long.
const RHYTHM_LINES: usize = 5;
const RHYTHM_SPAN: u64 = 5 * MINUTE;
/// A loop whose steps all took as long as the silence would outlast any job.
const HOPELESS: u64 = 30 * 24 * HOUR;

#[derive(Debug, Default)]
pub struct Pace {
    /// From the first time stamp to the end.
    pub span: Option<u64>,
    /// The least that the job ran, by its progress bars.
    pub time_in_bars: Option<u64>,
    pub progress: Option<Progress>,
    /// For how long nothing was printed before the end, if that is far beyond the log's rhythm.
    pub silence: Option<u64>,
}

struct Timed<'a> {
    lines: &'a [Line],
    stamps: Vec<Option<Moment>>,
    loops: Loops,
}

impl Pace {
    /// `logs` hold what one run printed up to `end`. `ran` is its length, if that is known.
    pub fn of(logs: &[&[Line]], end: Option<Moment>, ran: Option<u64>) -> Pace {
        let logs: Vec<Timed> = logs.iter().map(|lines| Timed::new(lines, end)).collect();
        let first = logs.iter().filter_map(|log| log.stamps.iter().flatten().next()).min();
        let latest = logs.iter().filter_map(|log| Some((log.last_stamp()?, log)));
        let latest = latest.max_by_key(|((_, stamp), _)| *stamp);
        let time_in_bars = logs.iter().filter_map(|log| log.loops.time_spent()).max();
        let mut pace = Pace { time_in_bars, ..Pace::default() };
        if let (Some(&first), Some(((at, last), log)), Some(end)) = (first, latest, end) {
            let (printing, quiet) = (last.abs_diff(first), end.abs_diff(last));
            // A container's clock is often whole hours from the node's.
            let is_other_zone = last > end + MINUTE as i64
                || (printing >= RHYTHM_SPAN && quiet >= HOUR && quiet % HOUR < RHYTHM_SPAN);
            pace.span = Some(if is_other_zone { printing } else { end.abs_diff(first) });
            let bars_went_on = time_in_bars > Some(printing + quiet / 2);
            let is_hung = !is_other_zone && !bars_went_on && log.is_stuck(at, quiet);
            pace.silence = is_hung.then_some(quiet);
        }
        let progress = logs.iter().filter_map(|log| log.loops.progress(ran.or(pace.span)));
        Pace { progress: progress.max_by_key(|it| it.remaining), ..pace }
    }
}

fn is_slurms(line: &Line) -> bool {
    signs::is_from_outside(line) || line.text.starts_with("srun: ")
}

impl<'a> Timed<'a> {
    fn new(lines: &'a [Line], end: Option<Moment>) -> Self {
        let stamp =
            |line: &Line| stamps::moment_before(end?, line.whole()).filter(|_| !is_slurms(line));
        let stamps: Vec<_> = lines.iter().map(stamp).collect();
        Timed { lines, loops: Loops::read(lines, &stamps), stamps }
    }

    fn last_stamp(&self) -> Option<(usize, Moment)> {
        self.stamps.iter().enumerate().rev().find_map(|(at, stamp)| Some((at, (*stamp)?)))
    }

    /// Whether the line `at` was the last, and another like it was due long before `quiet` was over.
    fn is_stuck(&self, at: usize, quiet: u64) -> bool {
        if quiet < LONG_SILENCE || !self.lines[at + 1..].iter().all(is_slurms) {
            return false;
        }
        let shape = signs::shape(&self.lines[at].text);
        let alike =
            self.lines.iter().zip(&self.stamps).filter(|(it, _)| signs::shape(&it.text) == shape);
        let beats: Vec<Moment> = alike.filter_map(|(_, stamp)| *stamp).collect();
        let gaps = || beats.windows(2).map(|pair| pair[1].abs_diff(pair[0]));
        let span: u64 = gaps().sum();
        let steps_left = self.loops.steps_left_at(at);
        if beats.len() < RHYTHM_LINES {
            let is_unusual = gaps().all(|gap| gap * BUFFERED_LINES < quiet);
            return is_unusual
                && steps_left.is_some_and(|steps| steps.saturating_mul(quiet) > HOPELESS);
        }
        // Without a counter, the loop may have ended, and a quiet stage begun.
        let was_under_way = steps_left.map_or(span >= RHYTHM_SPAN, |steps| steps > 0);
        was_under_way
            && quiet > BUFFERED_LINES * span / beats.len() as u64
            && gaps().all(|gap| gap * 5 < quiet)
    }
}
