//! Faults that no example shows.

use std::collections::HashMap;

use slurmdoc_index::template::FUNCTION_NAMES;
use slurmdoc_index::{Catalog, Entry, Problem, draft, read_text};

/// Forms of line that healthy jobs print by the million; `#` is a digit.
const HEALTHY: &str = include_str!("../../kb/healthy.txt");

/// One signature whose literal healthy logs are full of slows every scan several times over.
pub(super) fn common_literals(catalog: &Catalog, is_own: impl Fn(&Entry) -> bool) -> Vec<Problem> {
    let mut problems = Vec::new();
    catalog.candidates(HEALTHY.replace('#', "7").as_bytes(), |key, _| {
        let entry = catalog.entry(key.entry);
        if is_own(entry) {
            let reason = "healthy logs are full of this signature's literal text; add words that only the error has";
            problems.push(Problem::new(&entry.path, catalog.signature(key).line, reason));
        }
    });
    problems
}

/// Users are not shown a draft's TODO line, so only its file tells that it is still there.
pub(super) fn unwritten_cause(entry: &Entry) -> Option<Problem> {
    let text = read_text(entry.path.as_ref()).ok().filter(|_| entry.from_site)?;
    let reason =
        "the cause still says TODO, and is left out of answers; write it, or remove the line";
    text.contains(draft::CAUSE).then(|| Problem::at_key(entry, "cause", reason))
}

/// Where such a capture has no value, a template finds the function in its place.
pub(super) fn hidden_capture(entry: &Entry) -> Option<Problem> {
    let name = entry.own_names().into_iter().find(|it| FUNCTION_NAMES.contains(&it.as_str()))?;
    let reason = format!("`{name}` is a function of templates; give the capture another name");
    Some(Problem::at_key(entry, "signatures", reason))
}

/// Two entries with one title, or with one signature and nothing to tell them apart. A site's entry
/// that is the twin of a built-in one only draws a warning.
pub(super) fn twins(
    own: &[&Entry],
    others: &[&Entry],
    warnings: &mut Vec<Problem>,
) -> Vec<Problem> {
    let mut titles: HashMap<_, &Entry> = HashMap::new();
    let mut signatures: HashMap<&str, &Entry> = HashMap::new();
    let mut problems = Vec::new();
    for (at, &entry) in others.iter().chain(own).enumerate() {
        let is_rival = |twin: &&Entry| {
            at >= others.len()
                && twin.id != entry.id
                && !entry.refines(twin)
                && !twin.refines(entry)
        };
        let mut clash = |line, what, twin: &Entry| {
            let list =
                if entry.from_site == twin.from_site { &mut problems } else { &mut *warnings };
            list.push(Problem::new(
                &entry.path,
                line,
                format!(
                    "`{0}` has the same {what}; merge the two, or add `refines: [{0}]`",
                    twin.id
                ),
            ))
        };
        let twin = titles.insert((&entry.title, entry.kind.name()), entry).filter(is_rival);
        twin.into_iter().for_each(|twin| clash(entry.line_of("title"), "title", twin));
        for signature in
            entry.signatures.iter().filter(|_| entry.when.is_none() && entry.unless.is_empty())
        {
            let twin = signatures.insert(&signature.source, entry).filter(is_rival);
            twin.into_iter().for_each(|twin| clash(signature.line, "signature", twin));
        }
    }
    problems
}
