//! Why a variable of the script had no value.

use std::env;

use schemars::JsonSchema;
use serde::Serialize;

use super::mend;
use crate::probe::conventions::CONVENTIONS;
use crate::probe::{Scene, Seen, near};
use crate::script::rewrite::{self, Replacement};
use crate::script::{Command, line_number};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Variable {
    pub name: String,
    /// The line that first uses it.
    pub line: usize,
    /// The variable that it is a slip for.
    pub meant: Option<String>,
    /// The later line that sets it.
    pub set_on: Option<usize>,
    /// No line sets it.
    pub is_never_set: bool,
    #[serde(skip)]
    pub mended: Option<String>,
}

pub(super) fn examine(name: &str, scene: &Scene) -> Option<Seen<Variable>> {
    let text = &scene.job.script_text;
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let (uses, others): (Vec<usize>, Vec<usize>) =
        rewrite::occurrences(text, 0..text.len(), name, is_name)
            .into_iter()
            .partition(|&at| text[..at].ends_with('$') || text[..at].ends_with("${"));
    let first = *uses.first()?;
    let line = line_number(text, first);
    let sets_it =
        |it: &&Command| it.words.is_empty() && it.assigns.iter().any(|(own, _)| own == name);
    let setter = scene.job.commands.iter().find(sets_it);
    let mut facts = Variable {
        name: name.to_owned(),
        line,
        is_never_set: others.is_empty(),
        ..Variable::default()
    };
    let observation = match setter {
        Some(setter) if setter.span.start > first && !setter.place.conditional => {
            facts.set_on = Some(scene.line_of(setter));
            facts.mended = moved_up(setter, first, scene);
            format!("line {line} uses ${name} before line {} sets it", scene.line_of(setter))
        }
        _ if facts.is_never_set => {
            if let Some((meant, rest)) = meant(name, scene) {
                let respelt = |&at: &usize| -> Replacement {
                    let needs_braces = !rest.is_empty() && text[..at].ends_with('$');
                    (
                        at..at + name.len(),
                        if needs_braces { format!("{{{meant}}}{rest}") } else { meant.clone() },
                    )
                };
                facts.mended = mend::replaced(scene, uses.iter().map(respelt).collect());
                facts.meant = Some(meant);
            }
            let known =
                facts.meant.as_ref().map(|it| format!("; there is ${it}")).unwrap_or_default();
            format!("line {line} uses ${name}, which the script does not set{known}")
        }
        _ => format!("${name} had no value on line {line}"),
    };
    Some(Seen { facts, observations: vec![observation] })
}

/// The variable, and any text after it that the shell took for a part of its name.
fn meant<'a>(name: &'a str, scene: &Scene) -> Option<(String, &'a str)> {
    let text = &scene.job.script_text;
    let assigned = scene.job.commands.iter().flat_map(|it| &it.assigns).map(|it| it.0.clone());
    let looped =
        text.split("for ").skip(1).filter_map(|it| Some(it.split_once(" in ")?.0.to_owned()));
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names: Vec<String> = assigned
        .chain(looped)
        .chain(CONVENTIONS.slurm_variables.clone())
        .chain(inherited)
        .collect();
    if names.iter().any(|it| it == name) {
        return None;
    }
    if let [only] = &near::plausible(name, &names)[..] {
        return Some((only.clone(), ""));
    }
    // `$SAMPLE_R1.fq` for `${SAMPLE}_R1.fq`. `$DATA_DIR/x` is another variable than `$DATA`.
    let starts = names.iter().filter_map(|it| Some((it.clone(), name.strip_prefix(&**it)?)));
    let is_in_file_name = text.contains(&format!("${name}."));
    let is_suffix = |(own, rest): &(String, &str)| {
        let differs_in_case =
            !own.contains(char::is_lowercase) && rest.contains(char::is_lowercase);
        rest.starts_with('_')
            && text.contains(&format!("${name}"))
            && (is_in_file_name || differs_in_case)
    };
    starts.filter(is_suffix).max_by_key(|(own, _)| own.len())
}

/// With the line of `setter` before the statement at byte `first`, unless it needs what is set
/// between the two.
fn moved_up(setter: &Command, first: usize, scene: &Scene) -> Option<String> {
    let (text, commands) = (&scene.job.script_text, &scene.job.commands);
    let statement = setter.place.statement.0..setter.place.statement.1;
    let user =
        commands.iter().map(|it| it.place.statement).find(|it| (it.0..it.1).contains(&first))?;
    let between = commands.iter().filter(|it| (user.0..statement.start).contains(&it.span.start));
    let code = &text[statement.clone()];
    let is_needed = |it: &Command| {
        it.assigns.iter().any(|(name, _)| code.contains(name))
            || !it.words.is_empty() && code.contains(['(', '`'])
    };
    (user.1 <= statement.start && !between.into_iter().any(is_needed)).then_some(())?;
    mend::patched(scene, |patch| {
        patch.insert_before(user.0, code);
        patch.remove(statement);
    })
}
