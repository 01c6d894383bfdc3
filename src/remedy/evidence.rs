//! Lines of a log, as a report quotes them.

use crate::log::Digest;
use crate::report::Evidence;

const MAX_EVIDENCE_BYTES: usize = 600;

pub(super) fn quote(log: &Digest, first: usize, last: usize, matched: &str) -> Evidence {
    let (head, tail) = (&log.lines[first], &log.lines[last.max(first)]);
    // What matched is the translation, so no part of the printed line can be pointed at.
    let matched = matched.lines().next().filter(|_| head.printed.is_none()).unwrap_or_default();
    let shown = if let Some(printed) = &head.printed {
        printed
    } else if head.text.contains(matched) && !head.text.is_empty()
        || !head.whole().contains(matched)
    {
        &head.text
    } else {
        head.whole()
    };
    // A match that was wrapped runs on past this line.
    let start = shown
        .find(matched)
        .or_else(|| {
            shown.char_indices().map(|(at, _)| at).find(|&at| matched.starts_with(&shown[at..]))
        })
        .unwrap_or(0);
    let from = shown.floor_char_boundary(if shown.len() > MAX_EVIDENCE_BYTES {
        start.saturating_sub(MAX_EVIDENCE_BYTES / 3)
    } else {
        0
    });
    let mut text = clip(&shown[from..]).to_owned();
    let end = if matched.is_empty() {
        text.len()
    } else {
        text.floor_char_boundary(start - from + matched.len())
    };
    for line in log.lines[first..=last.max(first)]
        .iter()
        .skip(1)
        .filter(|line| line.rank == head.rank || line.rank.is_none())
    {
        text = format!("{text}\n{}", clip(line.printed.as_ref().unwrap_or(&line.text)));
    }
    Evidence {
        file: log.name.clone(),
        line: head.number,
        end_line: tail.number,
        text,
        highlight: start - from..end,
    }
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_EVIDENCE_BYTES)]
}
