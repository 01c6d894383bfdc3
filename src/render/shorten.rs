//! A line of a log cut to fit the screen, keeping the part that matters.

use std::ops::Range;

use super::printable;
use super::prose::{clip, columns};

/// `line` in `room` columns, and where `highlight` then stands. The folders of long paths go first,
/// then the text around the highlight, and last its middle: a name usually stands at its end.
pub(super) fn in_view(line: &str, highlight: Range<usize>, room: usize) -> (String, Range<usize>) {
    let highlight = if highlight.is_empty() { highlight.start..line.len() } else { highlight };
    let ranges = [0..highlight.start, highlight.clone(), highlight.end..line.len()];
    let mut parts = ranges.map(|range| printable(line.get(range).unwrap_or_default()));
    if columns(&parts.concat()) > room {
        parts = parts.map(|part| part.split_inclusive(' ').map(without_folders).collect());
    }
    let [before, marked, after] = parts;
    let marked = clip_middle(&marked, room - (columns(&before) + columns(&after)).min(room / 8));
    let left = room - columns(&marked);
    // A short rest is usually the name; a long one is advice.
    let rest = if columns(&after) <= left - left / 4 { columns(&after) } else { left.min(1) };
    let before = clip_start(&before, left - rest);
    let after = clip(&after, left.saturating_sub(columns(&before)));
    (format!("{before}{marked}{after}"), before.len()..before.len() + marked.len())
}

/// `'/a/b/c/d/e.csv'` becomes `'/…/d/e.csv'`.
fn without_folders(word: &str) -> String {
    match word.match_indices('/').map(|(at, _)| at).collect::<Vec<_>>()[..] {
        [first, _, .., parent, _] if !word.contains("://") => {
            format!("{}/…{}", &word[..first], &word[parent..])
        }
        _ => word.to_owned(),
    }
}

fn clip_start(text: &str, width: usize) -> String {
    clip(&text.chars().rev().collect::<String>(), width).chars().rev().collect()
}

fn clip_middle(text: &str, width: usize) -> String {
    if columns(text) <= width {
        return text.to_owned();
    }
    let end = clip_start(text, width / 2 + 1);
    clip(text, width - width / 2) + end.trim_start_matches('…')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(line: &str, marked: &str, room: usize) -> String {
        let start = line.find(marked).unwrap();
        let (shown, _) = in_view(line, start..start + marked.len(), room);
        assert!(columns(&shown) <= room, "{shown}");
        shown
    }

    #[test]
    fn a_line_that_fits_is_whole() {
        let line = "cat: /a/b/c/d/e.csv: No such file or directory";
        assert_eq!(shown(line, line, line.len()), line);
    }

    #[test]
    fn a_files_name_outlasts_its_folders() {
        let marked = "No such file: '/scratch/project/ada/runs/2026/inputs/reads.fq'";
        let line = format!("FileNotFoundError: {marked}");
        assert_eq!(
            shown(&line, marked, 60),
            "FileNotFoundError: No such file: '/…/inputs/reads.fq'"
        );
    }

    #[test]
    fn the_end_of_a_long_match_is_kept() {
        let marked = "The following module(s) are unknown to this system: \"cuda/99.9\"";
        let line = format!("Lmod has detected the following error: {marked}");
        assert!(shown(&line, marked, 50).ends_with("\"cuda/99.9\""));
    }
}
