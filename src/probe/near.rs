//! The names in a folder, and which of several names a misspelt one stands for.

use std::path::Path;

/// A folder with more is listed in part.
pub(super) const MAX_LISTED: usize = 20_000;

/// Sorted. Empty if the folder cannot be read.
pub(super) fn names_in(folder: &Path) -> Vec<String> {
    let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let mut names: Vec<String> =
        children.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// How a name differs from the one that was meant, the slightest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slip {
    Case,
    /// `-` for `_`, no separator at all, or zeros before a number.
    Punctuation,
    Spelling,
}

/// The names that `written` may be a slip for, sorted. Only where there is exactly one is it
/// plainly what was meant. Another case or punctuation rules out another spelling.
pub(super) fn plausible<Name: AsRef<str>>(
    written: &str,
    names: impl IntoIterator<Item = Name>,
) -> Vec<String> {
    let slip_of = |name: Name| Some((slip(written, name.as_ref())?, name.as_ref().to_owned()));
    let mut near: Vec<(Slip, String)> = names.into_iter().filter_map(slip_of).collect();
    if near.iter().any(|(slip, _)| *slip < Slip::Spelling) {
        near.retain(|(slip, _)| *slip < Slip::Spelling);
    }
    let mut names: Vec<String> = near.into_iter().map(|(_, name)| name).collect();
    names.sort();
    names.dedup();
    names
}

/// `None` for the same name, and for the name of something else: another number, version, label
/// or extension.
pub(super) fn slip(written: &str, name: &str) -> Option<Slip> {
    if written == name || written.starts_with('.') != name.starts_with('.') {
        return None;
    }
    if written.to_lowercase() == name.to_lowercase() {
        return Some(Slip::Case);
    }
    let (ours, theirs) = (parts(written), parts(name));
    let is_number = |part: &&String| part.starts_with(|c: char| c.is_ascii_digit());
    if !ours.iter().filter(is_number).eq(theirs.iter().filter(is_number)) {
        return None;
    }
    if ours.concat() == theirs.concat() {
        return Some(Slip::Punctuation);
    }
    let mut differing = ours.iter().zip(&theirs).filter(|(a, b)| a != b);
    let (a, b) = differing.next().filter(|_| ours.len() == theirs.len())?;
    // One letter more or less in an extension is another format: `json`, `jsonl`.
    let is_extension = written.rsplit_once('.').is_some_and(|(_, it)| it.eq_ignore_ascii_case(a));
    let is_slip = is_swap(a, b) || !is_extension && is_misspelling(a, b);
    (is_slip && differing.next().is_none()).then_some(Slip::Spelling)
}

/// The words and numbers of a name, in lower case: `chrX_07` is `chr`, `x` and `7`.
fn parts(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let is_separator = |c: &char| "-_. ".contains(*c);
    let belong_together = |a: &char, b: &char| {
        !(is_separator(a) || is_separator(b) || a.is_lowercase() && b.is_uppercase())
            && a.is_ascii_digit() == b.is_ascii_digit()
    };
    let mut parts = Vec::new();
    let mut follows_dot = false;
    for chunk in letters.chunk_by(belong_together) {
        let part = String::from_iter(chunk).to_lowercase();
        match part.parse::<u64>() {
            // In `0.01` the zeros count.
            Ok(number) if !follows_dot => parts.push(number.to_string()),
            _ if chunk.iter().all(is_separator) => {}
            _ => parts.push(part),
        }
        follows_dot = chunk == ['.'];
    }
    parts
}

/// Two neighbours have changed places.
fn is_swap(a: &str, b: &str) -> bool {
    a.len() >= 3 && strsim::osa_distance(a, b) == 1 && strsim::levenshtein(a, b) == 2
}

/// Words that differ at an end (`uwind` and `vwind`, `chrx` and `chry`, `sorted` and `unsorted`)
/// or are short tend to name different things.
fn is_misspelling(a: &str, b: &str) -> bool {
    let longer = a.len().max(b.len());
    let end_alike = a.chars().next_back() == b.chars().next_back();
    a.chars().next() == b.chars().next()
        && match strsim::osa_distance(a, b) {
            1 if a.len() != b.len() => longer >= 4,
            1 => longer >= 5 && end_alike,
            2 => longer >= 10 && end_alike && a.get(..3) == b.get(..3),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_told_apart() {
        for (written, name, expected) in [
            ("Data", "data", Slip::Case),
            ("species-counts.csv", "species_counts.csv", Slip::Punctuation),
            ("DATADIR", "DATA_DIR", Slip::Punctuation),
            ("run_7", "run_007", Slip::Punctuation),
            ("simulatons", "simulations", Slip::Spelling),
            ("pyhton3", "python3", Slip::Spelling),
            ("analyze.py", "analyse.py", Slip::Spelling),
            ("table.cvs", "table.csv", Slip::Spelling),
            ("result", "results", Slip::Spelling),
        ] {
            assert_eq!(slip(written, name), Some(expected), "{written}");
        }
    }

    #[test]
    fn a_sibling_is_no_slip() {
        for (written, name) in [
            ("sample_3.csv", "sample_4.csv"),
            ("sample_1_2", "sample_12"),
            ("lr0.01", "lr0.1"),
            ("model.pt", "model2.pt"),
            ("python3.9", "python3.12"),
            ("cohort.chrY.vcf", "cohort.chrX.vcf"),
            ("groupa.txt", "groupb.txt"),
            ("uwind.nc", "vwind.nc"),
            ("filtered.bam", "unfiltered.bam"),
            ("reads.fasta", "reads.fastq"),
            ("train.json", "train.jsonl"),
            ("settings.cfg", "settings.cfg.bak"),
            ("venv", ".venv"),
        ] {
            assert_eq!(slip(written, name), None, "{written}");
        }
    }

    #[test]
    fn every_plausible_name_is_given() {
        assert_eq!(plausible("analysi", ["analysis", "analysit", "x"]), ["analysis", "analysit"]);
        assert_eq!(plausible("Result", ["results", "result"]), ["result"]);
    }
}
