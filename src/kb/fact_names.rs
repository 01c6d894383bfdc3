//! Finds misspelt facts. They are merely unknown to a condition, which then never holds.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value};
use slurmdoc_index::template::ANY_ITEM;
use slurmdoc_index::{Catalog, Entry, Problem, names_read, suggestion};

use crate::facts::script::{Command, Continuation, Directive, Launch, Module, Path};
use crate::facts::{Facts, Frame, LogFacts, Misfit, ScriptLine, SiteFacts};
use crate::probe;

/// Every fact, probes aside, under the name by which entries read it.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Vocabulary {
    #[serde(flatten)]
    facts: Facts,
    log: LogFacts,
    frame: Frame,
    script_line: ScriptLine,
    continuation: Continuation,
    directive: Directive,
    command: Command,
    launch: Launch,
    module: Module,
    path: Path,
    misfit: Misfit,
}

/// Release 0.1 checked the names directly below these, and below no others, so a site's entry
/// that misspells another still has to pass.
const STRICT_TABLES: &str = "job job.retry job.smaller request script script.allocation partition \
    site log gpu directive command launch launch.request module path misfit misfit.fits";

pub(super) enum Severity {
    Problem,
    Warning,
}

/// The JSON schema of each name that a dotted fact can start with.
pub(super) struct FactNames(Map<String, Value>);

impl FactNames {
    pub fn new(site: &SiteFacts) -> FactNames {
        let schema = Vocabulary::json_schema(&mut generator());
        let mut roots = fields(schema.as_value()).cloned().unwrap_or_default();
        let vars: Map<_, _> = site.vars.keys().map(|name| (name.clone(), true.into())).collect();
        roots["site"]["properties"]["vars"] = serde_json::json!({ "properties": vars });
        FactNames(roots)
    }

    pub fn check(&self, entry: &Entry, catalog: &Catalog) -> Vec<(Severity, Problem)> {
        let mut found = Vec::new();
        let mut probes = Map::new();
        for call in &entry.probes {
            match probe::schema_of(call, &mut generator()) {
                Ok(schema) => drop(probes.insert(call.probe.clone(), schema.to_value())),
                Err(why) => found.push((Severity::Problem, Problem::at_key(entry, "probe", why))),
            }
        }
        for (line, name) in names_read(entry, catalog) {
            let root = name.split('.').next().unwrap_or_default();
            let schema = probes.get(root).or(self.0.get(root));
            let Some((table, hint)) = schema.and_then(|it| first_unknown(&name, it)) else {
                continue;
            };
            let is_variable = name.starts_with("site.vars.");
            // Another layer may set a variable, so only a near miss is held against it.
            if is_variable && (hint.is_empty() || !entry.from_site) {
                continue;
            }
            let is_strict = is_variable || STRICT_TABLES.split(' ').any(|it| it == table);
            let severity =
                if is_strict || !entry.from_site { Severity::Problem } else { Severity::Warning };
            let reason = format!("there is no fact `{name}`{hint}");
            found.push((severity, Problem::new(&entry.path, line, reason)));
        }
        found
    }
}

fn generator() -> SchemaGenerator {
    SchemaSettings::default().for_serialize().with(|it| it.inline_subschemas = true).into()
}

/// The start of `name` that exists, and a suggestion for the part after it, which does not.
fn first_unknown<'a>(name: &'a str, mut schema: &Value) -> Option<(&'a str, String)> {
    for ((dot, _), part) in name.match_indices('.').zip(name.split('.').skip(1)) {
        let fields = fields(schema);
        let within = match part {
            ANY_ITEM => Some(schema.get("items")?),
            _ => fields.and_then(|it| it.get(part)).or(values_of_map(schema)),
        };
        // `true` is the schema of a value that could be anything.
        if schema.is_boolean() {
            return None;
        }
        let Some(within) = within else {
            let known = fields.into_iter().flat_map(Map::keys).map(String::as_str);
            return Some((&name[..dot], suggestion(part, known)));
        };
        schema = within;
    }
    None
}

fn fields(schema: &Value) -> Option<&Map<String, Value>> {
    match schema.get("anyOf") {
        Some(choices) => choices.as_array()?.iter().find_map(fields),
        None => schema.get("properties")?.as_object(),
    }
}

/// A map takes any key.
fn values_of_map(schema: &Value) -> Option<&Value> {
    schema.get("additionalProperties").filter(|it| **it != false && fields(schema).is_none())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::site::Site;

    /// The facts below `name` whose last part `manual` never has as code.
    fn undocumented(name: &str, schema: &Value, manual: &str) -> BTreeSet<String> {
        let code = manual.split('`').skip(1).step_by(2);
        let words: BTreeSet<&str> = code.flat_map(|it| it.split(['.', ' ', '[', ']'])).collect();
        let mut missing = BTreeSet::new();
        for (field, schema) in fields(schema.get("items").unwrap_or(schema)).into_iter().flatten() {
            let name = format!("{name}.{field}");
            missing.extend(undocumented(&name, schema, manual));
            missing.extend((!words.contains(&**field)).then_some(name));
        }
        missing
    }

    #[test]
    fn the_manual_names_every_fact() {
        let facts = include_str!("../../docs/facts.md");
        let roots = FactNames::new(&SiteFacts::default()).0;
        let mut missing: BTreeSet<String> =
            roots.iter().flat_map(|(name, it)| undocumented(name, it, facts)).collect();
        let site = Site::load(&[]);
        for call in site.catalog.entries().into_iter().flat_map(|entry| &entry.probes) {
            let schema = probe::schema_of(call, &mut generator()).unwrap();
            let manual = include_str!("../../docs/probes.md");
            missing.extend(undocumented(&call.probe, schema.as_value(), manual));
        }
        assert!(missing.is_empty(), "not in docs/facts.md or docs/probes.md: {missing:?}");
    }
}
