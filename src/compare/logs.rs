//! Changes that two runs' logs show by themselves.

use std::collections::{HashMap, HashSet};

use crate::log::Line;
use crate::log::signs::{self, Alarm};
use crate::report::{Change, ChangeKind};
use crate::run::Run;

/// Programs state their versions as they start.
const OPENING_LINES: usize = 300;
const MAX_VERSIONS: usize = 3;
const MAX_QUOTED_BYTES: usize = 160;

/// `failure` holds the error's own lines, which need no pointing out.
pub(super) fn changes(failed: &Run, good: &Run, failure: &[String]) -> Vec<Change> {
    let mut changes = versions(failed, good);
    changes.extend(first_new_message(failed, good, failure));
    changes
}

fn quoted(line: &Line) -> &str {
    &line.text[..line.text.floor_char_boundary(MAX_QUOTED_BYTES)]
}

/// `2.1.3` anywhere, and `2.1` where it is called a version or follows a module's name.
fn versions_in(text: &str) -> Vec<&str> {
    let is_about_one = text.to_ascii_lowercase().contains("version");
    let mut words: Vec<&str> = text.split([' ', ',', '(', ')', '=', '\'', '"']).collect();
    words.retain(|word| {
        let number = word.rsplit(['/', '-', 'v']).next().unwrap_or_default().trim_end_matches('.');
        let parts = number.split(['.', '+']).take_while(|it| it.parse::<u16>().is_ok()).count();
        let is_named = word.starts_with(char::is_alphabetic) && word.matches('/').count() == 1;
        parts == 3 || parts == 2 && (is_about_one || is_named)
    });
    words
}

fn versions(failed: &Run, good: &Run) -> Vec<Change> {
    fn stated(run: &Run) -> impl Iterator<Item = (String, Vec<&str>, &Line)> {
        let lines = run.logs.iter().flat_map(|log| log.lines.iter().take(OPENING_LINES));
        let lines = lines.map(|line| (signs::wording(&line.text), versions_in(&line.text), line));
        lines.filter(|(_, versions, _)| !versions.is_empty())
    }
    let mut before: HashMap<String, Vec<Vec<&str>>> = HashMap::new();
    stated(good)
        .for_each(|(wording, versions, _)| before.entry(wording).or_default().push(versions));
    let change = |(wording, now, line): (String, Vec<&str>, &Line)| {
        let then = before.remove(&wording).filter(|then| !then.contains(&now))?;
        let old =
            then[0].iter().copied().filter(|it| !now.contains(it)).collect::<Vec<_>>().join(", ");
        let text = format!("the log says `{}`, where it said {old}", quoted(line));
        Some(Change { is_conspicuous: true, ..Change::new(ChangeKind::Log, text) })
    };
    stated(failed).filter_map(change).take(MAX_VERSIONS).collect()
}

fn first_new_message(failed: &Run, good: &Run, failure: &[String]) -> Option<Change> {
    let lines = good.logs.iter().flat_map(|log| &log.lines);
    let known: HashSet<String> = lines.map(|line| signs::shape(&line.text)).collect();
    let is_message =
        |line: &Line| signs::alarm(line) != Alarm::None || signs::is_warning(line.whole());
    // In a job that left no error, any line that is new may be the one.
    let is_telling =
        |line: &Line| failure.is_empty() && !signs::is_debris(line) || is_message(line);
    let mut lines = failed.logs.iter().filter(|_| !known.is_empty()).flat_map(|log| {
        let above_failure =
            log.lines.iter().take_while(|line| !failure.iter().any(|it| **it == *line.text));
        above_failure.map(move |line| (log, line))
    });
    let (log, line) =
        lines.find(|(_, line)| !known.contains(&signs::shape(&line.text)) && is_telling(line))?;
    let text = format!("only this run printed `{}` ({}:{})", quoted(line), log.name, line.number);
    Some(Change::new(ChangeKind::Log, text))
}
