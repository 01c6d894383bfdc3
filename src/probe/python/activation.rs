//! An environment that the script could not activate, and the one that it probably means.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::interpreter::Interpreter;
use super::invocation::Invocation;
use super::search_path::SearchPath;
use super::switch::Switch;
use super::{Case, alternatives};
use crate::probe::environments::{self, Environment, Kind};
use crate::probe::job_shell::{Activation, JobShell, Wanted, installs_nothing};
use crate::probe::{Scene, Seen, listed, near};
use crate::script::Command;

const MAX_SHOWN: usize = 5;
/// Every project has an environment of such a name, so the name tells nothing.
const COMMON_NAMES: [&str; 5] = ["venv", ".venv", "env", ".env", "virtualenv"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in super::super) struct Query {
    /// The name or path in the message. Before submission, the command's own is taken.
    name: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(in super::super) struct Absent {
    /// The name or path that the script asks for.
    name: String,
    /// It can be activated now.
    exists: bool,
    /// Nothing that the script does first could have made it, or shown it to conda.
    is_sure: bool,
    /// Those that may be meant, as the commands that activate them.
    others: Vec<Switch>,
    /// The one of `others` that is plainly meant.
    switch: Option<Switch>,
    /// The project's list of packages, from which it can be made.
    recipe: Option<String>,
}

pub(in super::super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Absent>> {
    let activation = match &scene.failure {
        None => Activation::by(scene.command()?, scene).filter(|it| it.environment.is_none())?,
        Some(_) => named(query.name.as_deref()?, scene),
    };
    let (name, shown, recipe) = match &activation.wanted {
        Wanted::Name(name) => (name.clone(), name.clone(), "environment.yml"),
        Wanted::Prefix(prefix) => {
            let recipe =
                if activation.tool.is_some() { "environment.yml" } else { "requirements.txt" };
            (prefix.file_name()?.to_str()?.to_owned(), scene.show(prefix), recipe)
        }
        Wanted::Computed => return None,
    };
    let mut facts = Absent { name: shown.clone(), ..Absent::default() };
    if let Some(environment) = &activation.environment {
        let observations = vec![format!("{} exists now", scene.show(&environment.prefix))];
        return Some(Seen { facts: Absent { exists: true, ..facts }, observations });
    }
    let all = environments::all(scene);
    let case = first_run_after(&activation, scene);
    let needed = case.as_ref().map(alternatives::needed).unwrap_or_default();
    let has_imports = |it: &&Environment| {
        let Some(Case { run, .. }) = case.as_ref().filter(|_| !needed.is_empty()) else {
            return true;
        };
        let path =
            Interpreter::of(it).map(|it| SearchPath::new(&it, run.own.as_ref(), &run.shell, scene));
        path.is_some_and(|path| needed.iter().all(|module| path.has(module)))
    };
    let alike = named_alike(&name, &all, scene);
    let able: Vec<&Environment> =
        all.iter().filter(|it| !needed.is_empty() && !it.is_base()).filter(has_imports).collect();
    let both: Vec<&Environment> = alike.iter().copied().filter(has_imports).collect();
    let is_misspelt = !alike.is_empty();
    let likely = [both, alike, able].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    facts.others = likely
        .iter()
        .take(MAX_SHOWN)
        .filter_map(|it| Switch::instead_of(&activation, it, scene))
        .collect();
    if let [only] = likely[..]
        && (is_misspelt || !is_relative_of(&name, &only.name()))
    {
        facts.switch = facts.others.first().cloned();
    }
    // conda may know a namesake's folder from settings that were not read.
    let is_namesake = |it: &Environment| it.kind == Kind::Conda && it.name() == shown;
    facts.is_sure = !all.iter().any(is_namesake)
        && activation
            .command
            .as_ref()
            .is_some_and(|it| is_sure(&activation, it, is_misspelt, scene));
    let recipes = scene.project_folders().into_iter().map(|it| it.join(recipe));
    facts.recipe = recipes.into_iter().find(|it| it.is_file()).map(|it| scene.show(&it));

    let mut observations = vec![format!("there is no environment {shown}")];
    for it in likely.iter().take(MAX_SHOWN) {
        let program = case
            .as_ref()
            .and_then(|it| it.run.program.as_ref())
            .filter(|_| !needed.is_empty() && has_imports(it));
        let has = program.map(|it| format!(", and has all that {} imports", scene.show(it)));
        observations.push(format!("{} exists{}", scene.show(&it.prefix), has.unwrap_or_default()));
    }
    if likely.is_empty() && !all.is_empty() {
        let shown: Vec<String> = all.iter().map(|it| scene.show(&it.prefix)).collect();
        observations.push(format!("you have {}", listed(&shown)));
    }
    Some(Seen { facts, observations })
}

/// The script's activation of what the message names, or failing that the name alone.
fn named(name: &str, scene: &Scene) -> Activation {
    let name = name.trim_matches(['\'', '"']);
    let prefix = name.strip_suffix("/bin/activate").unwrap_or(name);
    let last = Path::new(prefix).file_name();
    let is_it = |it: &Activation| match &it.wanted {
        Wanted::Name(name) => Some(name.as_ref()) == last,
        Wanted::Prefix(prefix) => prefix.file_name() == last,
        Wanted::Computed => false,
    };
    let commands = scene.command().into_iter().chain(&scene.job.commands);
    commands.filter_map(|it| Activation::by(it, scene)).find(is_it).unwrap_or_else(|| {
        let tool = (prefix == name).then(|| "conda".to_owned());
        let (wanted, environment) = match scene
            .locate(prefix, &Command { directory: Some(String::new()), ..Command::default() })
        {
            Some(path) if name.contains('/') => (Wanted::Prefix(path), None),
            _ => (Wanted::Name(name.to_owned()), environments::conda_named(name, scene)),
        };
        Activation { wanted, environment, tool, command: None }
    })
}

fn first_run_after<'a>(activation: &Activation, scene: &'a Scene) -> Option<Case<'a>> {
    let start = activation.command.as_ref()?.span.start;
    let mut runs = Invocation::all(scene);
    runs.retain(|it| {
        it.shell.activation.as_ref().and_then(|it| Some(it.command.as_ref()?.span.start))
            == Some(start)
    });
    Some(Case::new(runs.iter().find(|it| it.program.is_some())?.clone(), runs, scene))
}

/// The same name in another place, or else a slip for it.
fn named_alike<'a>(name: &str, all: &'a [Environment], scene: &Scene) -> Vec<&'a Environment> {
    if COMMON_NAMES.contains(&name) {
        let places = environments::project_places(scene);
        let is_here = |it: &&Environment| {
            it.prefix.parent().is_some_and(|parent| places.iter().any(|it| it == parent))
        };
        return all
            .iter()
            .filter(is_here)
            .filter(|it| COMMON_NAMES.contains(&&*it.name()))
            .collect();
    }
    let mut names = vec![name.to_owned()];
    if !all.iter().any(|it| it.name() == name) {
        names = near::plausible(name, all.iter().map(Environment::name));
    }
    all.iter().filter(|it| names.contains(&it.name())).collect()
}

/// `torch` and `torch-old`, or `paper1` and `paper2`, are kept apart on purpose.
fn is_relative_of(name: &str, other: &str) -> bool {
    let words = |name: &str| -> Vec<String> {
        name.split(|c: char| !c.is_alphabetic())
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    words(name)
        .iter()
        .any(|ours| words(other).iter().any(|it| it.starts_with(ours) || ours.starts_with(it)))
}

fn is_sure(activation: &Activation, command: &Command, is_misspelt: bool, scene: &Scene) -> bool {
    let steps = JobShell::trace(scene);
    let earlier = || steps.iter().take_while(|(it, _)| it.span.start < command.span.start);
    let shell = steps.get(earlier().count()).map(|(_, shell)| shell);
    let is_visible = match &activation.wanted {
        // A site's conda may keep environments in folders that only it knows.
        Wanted::Name(_) => {
            is_misspelt
                || shell.is_some_and(|it| it.is_sure && it.modules.is_empty())
                    && !environments::conda_bases(scene).is_empty()
        }
        // Elsewhere it may be on a disk that only the compute nodes have.
        Wanted::Prefix(prefix) => {
            let own = scene.home().into_iter().chain([&*scene.job.place.workdir]);
            is_misspelt || own.into_iter().any(|it| prefix.starts_with(it))
        }
        Wanted::Computed => false,
    };
    let is_alone = command.place.statement == (command.span.start, command.span.end)
        || scene.job.script_text[command.span.end..].trim_start().starts_with("&&")
        || scene.job.script_text[command.span.end..].trim_start().starts_with("|| exit");
    is_visible
        && is_alone
        && !command.place.conditional
        && earlier().all(|(it, _)| installs_nothing(it))
}
