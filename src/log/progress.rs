//! How far a job has got, from its progress bars and its `3/50` counters.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Line;
use super::stamps::Moment;
use crate::facts::Progress;

/// A bar has been abandoned if later ones ran for this many of its steps, and a minute.
const ABANDONED_STEPS: u64 = 5;
/// `Epoch 3/50, Step 10/200`; further fractions on a line are results.
const COUNTERS_ON_A_LINE: usize = 2;
/// Each is compared with the others, so only the latest are kept.
const MAX_LOOPS: usize = 1000;

static COUNTER: LazyLock<Regex> = LazyLock::new(|| {
    let counter =
        r"(?:^|[ \[(|:=#])(\d{1,12})(?: ?/ ?| of | out of )(\d{1,12})(?:$|[ \]):,;]|\.(?: |\.|$))";
    Regex::new(&format!("(?-u){counter}")).expect("it is fixed")
});
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    let times = r"\[(?<elapsed>[\d:]+)<(?:(?<left>[\d:]+)|\?)|\b(?i:eta):? (?:(?<days>\d{1,4}) days?, )?(?<eta>\d+:[\d:]+)";
    Regex::new(&format!("(?-u){times}")).expect("it is fixed")
});

/// One printing of a bar or counter.
#[derive(Clone, Copy)]
struct Reading {
    /// The line's place among those given.
    at: usize,
    done: u64,
    total: u64,
    stamp: Option<Moment>,
    is_bar: bool,
    elapsed: Option<u64>,
    eta: Option<u64>,
}

/// The readings of one loop since it last started.
struct Loop {
    first: Reading,
    last: Reading,
    /// By how much it advanced last, and whether by as much the time before.
    stride: u64,
    is_even: bool,
    /// It runs inside another loop: it has started again, or its label has a number.
    is_inner: bool,
    earlier_rounds: u64,
}

/// Every loop that one log shows.
pub struct Loops(Vec<Loop>);

impl Loops {
    /// `stamps` has the time of each line.
    pub fn read(lines: &[Line], stamps: &[Option<Moment>]) -> Loops {
        let mut loops: HashMap<(String, u64), Loop> = HashMap::new();
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.in_stack) {
            for (label, reading) in readings(line.whole(), at, stamps[at]) {
                let name = label.chars().filter(|c| c.is_alphabetic()).collect();
                let is_numbered = label.contains(|c: char| c.is_ascii_digit());
                let known = loops.entry((name, reading.total));
                known.or_insert_with(|| Loop::new(reading, is_numbered)).advance(reading);
            }
        }
        let mut loops: Vec<Loop> = loops.into_values().collect();
        loops.sort_by_key(|it| (it.last.at, it.last.total, it.last.done));
        loops.drain(..loops.len().saturating_sub(MAX_LOOPS));
        Loops(loops)
    }

    /// The least that the job has run, by its bars' own clocks.
    pub fn time_spent(&self) -> Option<u64> {
        self.0.iter().filter_map(|it| Some(it.earlier_rounds + it.last.elapsed?)).max()
    }

    /// The steps still to do in the loops that were last printed on line `at`.
    pub fn steps_left_at(&self, at: usize) -> Option<u64> {
        let there = self.0.iter().filter(|it| it.last.at == at);
        there.map(Loop::steps_left).max()
    }

    /// Of the outermost loop that is under way. `ran` is the job's time so far.
    pub fn progress(&self, ran: Option<u64>) -> Option<Progress> {
        let open = self.0.iter().filter(|it| !it.is_inner && it.steps_left() > 0 && it.counts());
        let timed = open.filter(|it| !self.is_garbled(it)).filter_map(|it| {
            let Reading { done, total, .. } = it.last;
            let remaining = self.time_left(it, ran)?;
            Some((it, Progress { done, total, elapsed: it.elapsed(), remaining }))
        });
        let current = timed.filter(|(it, progress)| !self.is_abandoned(it, progress.remaining));
        current.map(|(_, progress)| progress).max_by_key(|progress| progress.remaining)
    }

    fn time_left(&self, outer: &Loop, ran: Option<u64>) -> Option<u64> {
        let Loop { first, last, .. } = outer;
        let at_pace = |time: u64, steps| time.saturating_mul(outer.steps_left()).checked_div(steps);
        // A bar's own estimate follows its last few steps, which may have been quick ones.
        let by_bar = last.elapsed.and_then(|time| at_pace(time, last.done)).max(last.eta);
        let by_stamps = || at_pace(outer.elapsed()?, last.done.saturating_sub(first.done));
        // A counter may be printed as its step begins.
        let by_job =
            || at_pace(ran.filter(|_| first.done <= outer.stride)?, last.done.checked_sub(1)?);
        let by_inner = || {
            let inner = self.0.iter().filter(|it| it.last.at >= last.at && it.last.eta.is_some());
            let round = inner.filter_map(|it| Some(it.last.elapsed? + it.last.eta?)).max()?;
            Some(round.saturating_mul(outer.steps_left() + 1))
        };
        by_bar.or_else(by_stamps).or_else(by_job).or_else(by_inner).filter(|time| *time > 0)
    }

    fn is_abandoned(&self, it: &Loop, remaining: u64) -> bool {
        let step = (remaining / it.steps_left()).saturating_mul(it.stride.max(1));
        let later = self.0.iter().filter(|other| other.first.at > it.last.at);
        later.filter_map(Loop::elapsed).max() > Some(step.saturating_mul(ABANDONED_STEPS).max(60))
    }

    /// Processes that write over each other's lines leave scraps of a bar under another label.
    fn is_garbled(&self, it: &Loop) -> bool {
        let goes_on =
            |other: &Loop| other.last.total == it.last.total && other.last.at > it.last.at;
        it.first.done > 1 && self.0.iter().any(goes_on)
    }
}

impl Loop {
    fn new(first: Reading, is_inner: bool) -> Loop {
        Loop { first, last: first, stride: 0, is_even: false, is_inner, earlier_rounds: 0 }
    }

    fn advance(&mut self, next: Reading) {
        // Several processes may print the same bar, each at its own pace but by the same clock.
        let clocks = next.elapsed.zip(self.last.elapsed);
        let (now, before) = clocks.unwrap_or((next.done, self.last.done));
        let was_under_way = self.last.done * 10 >= self.last.total;
        if was_under_way && now < before.div_ceil(2) && next.done < self.last.done {
            let earlier_rounds = self.earlier_rounds + self.last.elapsed.unwrap_or(0);
            *self = Loop { earlier_rounds, ..Loop::new(next, true) };
        } else if now >= before || !was_under_way {
            let stride = next.done.saturating_sub(self.last.done);
            if stride > 0 {
                (self.is_even, self.stride) = (stride == self.stride, stride);
            }
            self.last = next;
        }
    }

    /// Whether it counts steps, and is not a score such as `9120/10000`.
    fn counts(&self) -> bool {
        self.last.is_bar || self.is_even || (self.stride == 1 && self.first.done <= 1)
    }

    fn steps_left(&self) -> u64 {
        self.last.total - self.last.done
    }

    fn elapsed(&self) -> Option<u64> {
        self.last.elapsed.or_else(|| u64::try_from(self.last.stamp? - self.first.stamp?).ok())
    }
}

/// Each with the words that name it.
fn readings(text: &str, at: usize, stamp: Option<Moment>) -> Vec<(&str, Reading)> {
    if !text.contains('/') && !text.contains(" of ") {
        return Vec::new();
    }
    let times = TIMES.captures(text);
    let clock = |name| seconds(times.as_ref()?.name(name)?.as_str());
    let times_start = times.as_ref().map_or(text.len(), |times| times.get_match().start());
    let mut found = Vec::new();
    let mut label_start = 0;
    for counter in COUNTER.captures_iter(&text[..times_start]).take(COUNTERS_ON_A_LINE) {
        let before = &text[label_start..counter.get_match().start()];
        label_start = counter.get_match().end();
        let (Ok(done), Ok(total)) = (counter[1].parse(), counter[2].parse()) else { continue };
        let reading = Reading { at, done, total, stamp, is_bar: false, elapsed: None, eta: None };
        found.extend((done <= total && total > 1).then_some((before, reading)));
    }
    if let Some((_, bar)) = found.last_mut().filter(|_| times.is_some()) {
        let eta = clock("eta").map(|eta| eta + clock("days").unwrap_or(0) * 86_400);
        *bar =
            Reading { is_bar: true, elapsed: clock("elapsed"), eta: clock("left").or(eta), ..*bar };
    }
    let named = found.into_iter().enumerate().map(|(index, (before, reading))| {
        // The number in `Epoch 3/50: 10%|` is the outer loop's, and marks the bar as an inner one.
        (if index > 0 { "0" } else { label(before, &reading) }, reading)
    });
    named.collect()
}

/// `Epoch 3` of a bar's `Epoch 3: 10%|##  |`, or the word before a counter.
fn label<'a>(before: &'a str, reading: &Reading) -> &'a str {
    let drawn = before.rfind('%').filter(|_| reading.is_bar);
    let before = drawn.map_or(before, |at| before[..at].trim_end_matches(char::is_numeric));
    let before = before.trim_end_matches(|c: char| !c.is_alphanumeric());
    // A time stamp's digits number nothing.
    let mut words = before.rsplit(' ').take_while(|word| word.matches(':').count() < 2).take(2);
    let is_number = |word: &&str| !word.contains(char::is_alphabetic);
    let length = match words.next() {
        Some(last) if is_number(&last) => {
            words.next().map_or(0, |word| word.len() + 1 + last.len())
        }
        last => last.map_or(0, str::len),
    };
    &before[before.len() - length..]
}

/// Of `52`, `1:05` or `31:05:52`.
fn seconds(clock: &str) -> Option<u64> {
    let mut parts = clock.split(':').take(3);
    parts.try_fold(0, |sum, part| Some(sum * 60 + u64::from(part.parse::<u32>().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(log: &str, ran: Option<u64>) -> Option<u64> {
        let mut lines = Vec::new();
        crate::log::clean::split_lines(log.as_bytes(), 1, &mut lines);
        let stamps: Vec<_> =
            lines.iter().map(|it| crate::log::stamps::moment(it.whole())).collect();
        Loops::read(&lines, &stamps).progress(ran).map(|it| it.remaining)
    }

    #[test]
    fn the_outer_loop_counts() {
        assert_eq!(left(" 1%|#| 26/2000 [00:52<1:05:52, 2.00s/it]", None), Some(3952));
        let nested = "20%|#| 2/10 [20:00<1:20:00, 600s/it]\n50%|#| 50/100 [05:00<05:00, 6s/it]";
        assert_eq!(left(nested, None), Some(4800));
        let labelled = "Epoch 1/5: 100%|#| 9/9 [10:00<00:00]\nEpoch 2/5: 33%|#| 3/9 [03:20<06:40]";
        assert_eq!(left(labelled, None), Some(2400));
    }

    #[test]
    fn bars_side_by_side_are_no_restart() {
        let log = "80%|#| 80/100 [10:00<02:30]\n20%|#| 20/100 [10:01<40:04]";
        assert_eq!(left(log, None), Some(2404));
    }

    #[test]
    fn counters_are_timed_by_their_stamps_or_by_the_job() {
        let stamped = "2026-03-02 10:00:00 case 1 of 9\n2026-03-02 10:10:00 case 2 of 9";
        assert_eq!(left(stamped, None), Some(4200));
        assert_eq!(left("Epoch 1/9\nEpoch 2/9\nEpoch 3/9", Some(100)), Some(300));
    }

    #[test]
    fn what_does_not_measure_the_job_is_left_out() {
        for log in [
            "Epoch 7: 50%|#| 5/10 [05:00<05:00]",
            "100%|#| 10/10 [10:00<00:00]\n10%|#| 1/10 [01:00<09:00]",
            "correct: 9000/10000\ncorrect: 9100/10000\ncorrect: 9120/10000",
            "scan: 1%|#| 10/1000 [00:10<16:30]\nfit: 100%|#| 5/5 [50:00<00:00]",
            "fit: 1%|#| 1/9 [00:10<01:20]\nt: 22%|#| 2/9 [00:20<01:10]\nfit: 100%|#| 9/9 [01:30<00:00]",
            "data/1/20 on 03/04/26\ndata/2/20 on 04/04/26",
        ] {
            assert_eq!(left(log, Some(3600)), None, "{log}");
        }
    }
}
