//! The table of messages in other languages, from kb/translations.txt.

use crate::literals::{Choice, LONG};

/// `%1` stands for a word and `#1` for a number, on both sides.
#[derive(Debug, Clone, Copy)]
pub struct Translation<'a> {
    pub english: &'a str,
    pub foreign: &'a str,
}

pub(crate) fn read(table: &str) -> impl Iterator<Item = Translation<'_>> {
    table.split("\n\n").flat_map(|block| {
        let english = block.lines().next().unwrap_or_default();
        let wordings = block.lines().filter_map(|line| line.strip_prefix('\t'));
        wordings.map(move |foreign| Translation { english, foreign })
    })
}

impl Translation<'_> {
    /// Text that a line with this wording has both before and after it is cleaned. A short literal
    /// would slow every scan, so a short wording is found only on a line that has a longer one.
    pub(crate) fn literals(&self) -> Vec<Choice> {
        // Of a number, only the digit next to the text can be counted on.
        let text = self.foreign.replace("#1", "#'#").replace("#2", "#'#");
        let text = text.replace("%1", "'").replace("%2", "'");
        let runs = text.split(|c| "\u{a0}'\"‘’“”".contains(c));
        let run = runs.max_by_key(|run| run.len()).unwrap_or_default();
        let shortest = [run.trim_matches('#'), run.trim_start_matches('#'), run];
        let long_enough = shortest.into_iter().find(|it| it.len() >= LONG);
        long_enough.map(with_every_digit).into_iter().collect()
    }
}

fn with_every_digit(text: &str) -> Choice {
    if !text.contains('#') {
        return vec![text.into()];
    }
    (0..10).flat_map(|digit| with_every_digit(&text.replacen('#', &digit.to_string(), 1))).collect()
}
