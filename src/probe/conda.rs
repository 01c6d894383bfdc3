//! Where conda is installed, for a script that could not use it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environments::Environment;
use super::job_shell::Activation;
use super::modules::Modules;
use super::{Scene, Seen, environments};
use crate::script::Command;

const TOOLS: [&str; 3] = ["conda", "mamba", "micromamba"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Conda {
    /// The first line that needs conda, and which of its programs it asks for.
    line: Option<usize>,
    tool: Option<String>,
    /// That program, if it is not conda itself.
    program: Option<String>,
    /// The installation's `conda.sh`.
    hook: Option<String>,
    /// A command that loads a `conda.sh` which does not exist, as it is written.
    wrong_hook: Option<String>,
    /// `source activate NAME` as it is written, and the name.
    old_style: Option<[String; 2]>,
}

pub(super) fn look(_: &Query, scene: &Scene) -> Option<Seen<Conda>> {
    let written = |command: &Command| scene.job.script_text[command.span.clone()].to_owned();
    let is_wrong_hook = |command: &Command| {
        let file = command.words.get(1).filter(|it| it.text.ends_with("/conda.sh"));
        file.is_some_and(|it| scene.locate(&it.text, command).is_some_and(|it| !it.exists()))
    };
    let tool_of = |command: &Command| {
        let first = command.without_launchers().first()?;
        TOOLS.contains(&&*first.text).then(|| first.text.clone())
    };
    let is_old_style = |it: &Command| {
        it.words.len() == 3 && it.words[1].text == "activate" && tool_of(it).is_none()
    };
    let first = scene
        .job
        .commands
        .iter()
        .find(|it| tool_of(it).is_some() || is_wrong_hook(it) || is_old_style(it));
    let activations = || scene.job.commands.iter().filter_map(|it| Activation::by(it, scene));
    let tool = first.and_then(tool_of).or_else(|| activations().find_map(|it| it.tool));

    // Of several installations, the one that holds the script's environment.
    let mut bases = environments::conda_bases(scene);
    if bases.is_empty() {
        bases.extend(in_a_module(scene));
    }
    let wanted = activations().find_map(|it| it.environment);
    bases
        .sort_by_key(|base| !wanted.as_ref().is_some_and(|it| it.prefix.starts_with(&base.prefix)));
    let program = tool.as_deref().filter(|it| *it != "conda").and_then(|name| {
        let in_home =
            ["bin", ".local/bin"].into_iter().filter_map(|it| Some(scene.home()?.join(it)));
        let folders = in_home.chain(bases.iter().map(|it| it.bin()));
        environments::on_login_path(name, scene)
            .or_else(|| folders.map(|it| it.join(name)).find(|it| it.is_file()))
    });
    let observation = match (&program, bases.first()) {
        (Some(program), _) => format!("{} exists", scene.show(program)),
        (_, Some(base)) => format!("conda is installed in {}", scene.show(&base.prefix)),
        _ => "no conda is on your PATH or in your home".to_owned(),
    };
    let facts = Conda {
        line: first.map(|it| scene.line_of(it)),
        tool,
        program: program.map(|it| scene.show_from_anywhere(&it)),
        hook: bases.first().map(|it| scene.show_from_anywhere(&it.hook())),
        wrong_hook: first.filter(|it| is_wrong_hook(it)).map(written),
        old_style: first
            .filter(|it| is_old_style(it))
            .map(|it| [written(it), it.words[2].text.clone()]),
    };
    Some(Seen { facts, observations: vec![observation] })
}

/// An installation of the site's. Its `conda.sh` works without its module.
fn in_a_module(scene: &Scene) -> Option<Environment> {
    let modules = Modules::of(scene);
    let likely = modules.all().iter().filter(|it| environments::names_conda(&it.name));
    let mut folders = likely.rev().flat_map(|it| it.folders("PATH"));
    folders.find_map(|it| Environment::at(it.parent()?).filter(Environment::is_base))
}
