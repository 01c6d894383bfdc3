//! `--fix`: the reports' changes to the scripts on disk.

use std::ops::Range;

use similar::{DiffTag, DiffableStr, TextDiff};

use crate::report::{Fixed, Mend, Report};

/// Changes each script in one step, and says why any change was not made.
pub fn apply(reports: &mut [Report]) -> Vec<String> {
    let mut declined = Vec::new();
    let mut plans: Vec<(Mend, Vec<usize>)> = Vec::new();
    for (at, report) in reports.iter().enumerate().filter(|(_, it)| it.cause.is_some()) {
        let planned = report.mend.as_ref().map_err(String::clone).and_then(|mend| {
            match plans.iter_mut().find(|(plan, _)| plan.file.path == mend.file.path) {
                // Tasks of one array can fail in ways that need different changes.
                Some((plan, served)) => {
                    plan.text = merge(&plan.file.text, &plan.text, &mend.text)
                        .ok_or("another failure needs a different change to the same line")?;
                    served.push(at);
                }
                None => plans.push((mend.clone(), vec![at])),
            }
            Ok(())
        });
        declined.extend(planned.err().map(|reason| (at, reason)));
    }
    for (Mend { file, text }, served) in plans {
        match file.replace(&text) {
            Ok(original) => {
                let script = file.path.to_string_lossy().into_owned();
                let fixed = Fixed { script, original: original.to_string_lossy().into_owned() };
                served.iter().for_each(|&at| reports[at].fixed = Some(fixed.clone()));
            }
            Err(reason) => declined.push((served[0], format!("{reason:#}"))),
        }
    }
    let said = |(at, reason): (usize, String)| {
        format!("--fix changed nothing for {}: {reason}", reports[at].source)
    };
    declined.into_iter().map(said).collect()
}

/// Both sets of changes to `old`, unless they disagree about a word.
fn merge(old: &str, first: &str, second: &str) -> Option<String> {
    let hunks = |new: &str| -> Vec<(Range<usize>, String)> {
        let diff = TextDiff::from_words(old, new);
        let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
        changed.map(|op| (op.old_range(), diff.new_slices()[op.new_range()].concat())).collect()
    };
    let mut hunks = [hunks(first), hunks(second)].concat();
    hunks.sort_by_key(|(words, _)| (words.start, words.end));
    hunks.dedup();
    let words = old.tokenize_words();
    let (mut merged, mut done) = (String::new(), 0);
    for (replaced, new) in hunks {
        merged += &(words.get(done..replaced.start)?.concat() + &new);
        done = replaced.end;
    }
    Some(merged + &words.get(done..)?.concat())
}
