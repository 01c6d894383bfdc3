//! The checks of one entry that are too slow to run whenever a site is loaded.

use std::collections::BTreeSet;

use crate::problem::suggestion;
use crate::template::{self, FACT_NAMES, Scope};
use crate::{Branch, Catalog, Entry, Problem, ScriptEdit};

pub fn validate(entry: &Entry, catalog: &Catalog) -> Vec<Problem> {
    let mut problems = Vec::new();
    if entry.kind.is_free_text() {
        return problems;
    }
    for signature in entry.signatures.iter().chain(&entry.context).chain(&entry.unless) {
        if signature.is_too_large() {
            let reason = "bad regex: it is too large; use smaller counts in its repeats";
            problems.push(Problem::new(&entry.path, signature.line, reason));
        }
    }

    let own = entry.own_names();
    let known: BTreeSet<&str> = own.iter().map(String::as_str).chain(FACT_NAMES.to_vec()).collect();
    for (line, name) in names_read(entry, catalog) {
        let root = name.split('.').next().unwrap_or_default();
        if !known.contains(root) {
            let reason = format!(
                "`{root}` is neither a capture nor a fact{}",
                suggestion(root, known.iter().copied())
            );
            problems.push(Problem::new(&entry.path, line, reason));
        }
    }
    let variants = catalog.variants(entry);
    if variants.iter().position(|it| it.when.is_none()) != variants.len().checked_sub(1) {
        let reason = "the variants must end with one `### otherwise`, for when none of them holds";
        problems.push(Problem::at_key(entry, "fix", reason));
    }
    for variant in variants {
        let render = |it| template::render(&catalog.with_snippets(it), &Scope::default()).err();
        let faults = variant.templates().map(String::as_str).filter_map(render);
        problems.extend(faults.map(|fault| Problem::at_key(entry, "fix", fault.reason)));
    }
    for (key, text) in entry.sections() {
        if let Some(index) =
            text.lines().position(|line| ["## Fix", "## Examples"].contains(&line.trim_end()))
        {
            let reason = "a code block is still open at this heading; its closing ``` must stand alone on a line";
            problems.push(Problem::new(&entry.path, entry.line_of(key) + index, reason));
        }
        if let Err(fault) = template::render(&catalog.with_snippets(text), &Scope::default()) {
            problems.push(fault.in_section(entry, key));
        }
    }
    problems
}

/// The dotted names that the entry and its snippets read, each with a line of the entry.
pub fn names_read(entry: &Entry, catalog: &Catalog) -> Vec<(usize, String)> {
    let mut names = Vec::new();
    if entry.kind.is_free_text() {
        return names;
    }
    let in_template = |text: &str| template::names(&catalog.with_snippets(text));
    let conditions = [
        ("when", &entry.when),
        ("also_when", &entry.also_when),
        ("error_when", &entry.error_when),
        ("ends", &entry.ends),
    ];
    let optional = conditions.into_iter().chain(entry.edit.iter().map(|(_, it)| ("edit", it)));
    let arguments = entry.probes.iter().flat_map(|call| &call.arguments);
    let expressions = (optional.filter_map(|(key, it)| Some((key, it.as_ref()?))))
        .chain(entry.rewrite.iter().map(|(_, it)| ("rewrite", it)))
        .chain(entry.note_names.iter().map(|(_, it)| ("note_names", it)))
        .chain(arguments.map(|(_, it)| ("probe", it)));
    let mut add = |line, more: Vec<String>| names.extend(more.into_iter().map(|it| (line, it)));
    expressions.for_each(|(key, it)| add(entry.line_of(key), it.names.clone()));
    entry.sections().into_iter().for_each(|(key, it)| add(entry.line_of(key), in_template(it)));
    for variant in catalog.variants(entry) {
        let is_own = (entry.branches.iter())
            .any(|it| matches!(it, Branch::Variant(own) if std::ptr::eq(&**own, variant)));
        let line = if is_own { variant.line } else { entry.line_of("fix") };
        let has_items = variant.script.iter().any(|edit| edit.each.is_some());
        let is_item = |name: &str| has_items && name.split('.').next() == Some(ScriptEdit::ITEM);
        let read = variant.expressions().flat_map(|it| it.names.clone());
        let read = read.chain(variant.templates().flat_map(|it| in_template(it)));
        add(line, read.filter(|name| !is_item(name)).collect());
    }
    names
}
