//! The `### when`, `### include` and `### otherwise` sections of a fix.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use yaml_serde::{Mapping, Value};

use super::line_at;
use super::values::{Fault, choice, edits, scalar, text};
use crate::problem::suggestion;
use crate::template::{self, Expression};
use crate::{Branch, Entry, Kind, Position, Problem, ScriptEdit, Variant};

const KEYS: [&str; 5] = ["title", "cause", "blame", "edit", "script"];
const KEYS_FENCE: &str = "```keys\n";

struct Section<'a> {
    heading: &'a str,
    start: usize,
    text_start: usize,
}

/// Splits `entry.fix` into its branches, and leaves there the text for no case in particular.
pub(super) fn read(entry: &mut Entry) -> Result<(), Problem> {
    let fix = entry.fix.clone();
    let sections = if fix.contains("### ") { sections(&fix) } else { Vec::new() };
    if !sections.iter().any(|section| is_meant_as_code(section.heading, entry)) {
        return Ok(());
    }
    let opening = &fix[..sections[0].start];
    entry.fix = opening.trim().to_owned();
    for (index, section) in sections.iter().enumerate() {
        let end = sections.get(index + 1).map_or(fix.len(), |next| next.start);
        let line = entry.line_of("fix") + line_at(&fix, section.start) - 1;
        let mut branch = branch(section.heading, fix[section.text_start..end].trim())
            .map_err(|fault| Problem::new(&entry.path, line, fault.reason))?;
        if let Branch::Variant(variant) = &mut branch {
            (variant.line, variant.fix) = (line, format!("{opening}{}", variant.fix));
            if variant.when.is_none() {
                entry.fix.clone_from(&variant.fix);
            }
        }
        entry.branches.push(branch);
    }
    Ok(())
}

fn sections(fix: &str) -> Vec<Section<'_>> {
    let section = |(event, range): (Event, std::ops::Range<usize>)| {
        let Event::Start(Tag::Heading { level: HeadingLevel::H3, .. }) = event else { return None };
        let heading = fix[range.clone()].trim_start_matches('#').trim();
        let is_branch = heading == "otherwise"
            || heading.starts_with("when ")
            || heading.starts_with("include ");
        is_branch.then_some(Section { heading, start: range.start, text_start: range.end })
    };
    Parser::new(fix).into_offset_iter().filter_map(section).collect()
}

/// A heading such as "when it happens" is prose, as it was before there were variants.
fn is_meant_as_code(heading: &str, entry: &Entry) -> bool {
    let is_known = |name: &String| entry.own_names().contains(name) || name.contains('.');
    match heading.split_once(' ') {
        _ if entry.kind == Kind::Snippet => true,
        Some(("include", id)) => id.contains('/') && !id.contains(' '),
        Some((_, condition)) => Expression::new(condition)
            .is_ok_and(|when| when.names.iter().any(is_known) && !when.has_unknown_test()),
        None => false,
    }
}

fn branch(heading: &str, body: &str) -> Result<Branch, Fault> {
    let mut variant = Variant::default();
    match heading.split_once(' ') {
        Some(("include", _)) if !body.is_empty() => {
            return Err("no text may follow `### include`; start the next variant".into());
        }
        Some(("include", id)) => return Ok(Branch::Include(id.trim().to_owned())),
        Some((_, condition)) => variant.when = Some(Expression::new(condition)?),
        None => {}
    }
    let keyed = body.strip_prefix(KEYS_FENCE).and_then(|rest| rest.split_once("\n```"));
    let (yaml, fix) = keyed.unwrap_or(("", body));
    let keys: Option<Mapping> = yaml_serde::from_str(yaml)
        .map_err(|error| format!("bad YAML in the `keys` block: {error}"))?;
    for (key, value) in keys.unwrap_or_default() {
        match scalar(&key).unwrap_or_default().as_str() {
            "title" => variant.title = Some(text(&value)?),
            "cause" => variant.cause = Some(text(&value)?),
            "blame" => variant.blame = Some(choice(&value)?),
            "edit" => variant.edit = Some(edits(&value)?),
            "script" => {
                let list = value.as_sequence().ok_or("`script` is a list of changes")?;
                variant.script = list.iter().map(script_edit).collect::<Result<_, _>>()?;
            }
            other => return Err(format!("unknown key `{other}`{}", suggestion(other, KEYS)).into()),
        }
    }
    fix.trim().clone_into(&mut variant.fix);
    if variant.fix.is_empty() {
        return Err("the variant needs text that says what to do".into());
    }
    variant.templates().try_for_each(|it| template::compile(it).map_err(|fault| fault.reason))?;
    Ok(Branch::Variant(Box::new(variant)))
}

fn script_edit(value: &Value) -> Result<ScriptEdit, Fault> {
    const USAGE: &str = "a change to the script has `old` and `new`, perhaps with `line`; \
        or `line` and one of `new`, `before` and `after`; or `whole` alone";
    let keys = value.as_mapping().ok_or(USAGE)?;
    let expression = |key: &str| -> Result<Option<Expression>, Fault> {
        keys.get(key).map(|value| Ok(Expression::new(&text(value)?)?)).transpose()
    };
    if let Some(whole) = expression("whole")?.filter(|_| keys.len() == 1) {
        return Ok(ScriptEdit {
            each: None,
            line: None,
            position: Position::WholeScript(whole),
            text: String::new(),
        });
    }
    let (each, line, old) = (expression("each")?, expression("line")?, expression("old")?);
    let has_one_text = keys.len() == 1 + [&each, &line, &old].into_iter().flatten().count();
    let (position, key) = match old {
        Some(old) => (Position::Replacing(old), "new"),
        None if line.is_none() => return Err(USAGE.into()),
        None if keys.contains_key("before") => (Position::Before, "before"),
        None if keys.contains_key("after") => (Position::After, "after"),
        None => (Position::WholeLine, "new"),
    };
    let text = text(keys.get(key).filter(|_| has_one_text).ok_or(USAGE)?)?;
    Ok(ScriptEdit { each, line, position, text })
}
