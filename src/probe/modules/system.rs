//! The `modules` probe: which module system this is, and where the script's use of it goes wrong.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Modules;
use super::session::{Clash, Loaded};
use super::steps::is_module_command;
use crate::probe::{Scene, Seen};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in super::super) struct Query {
    /// The module that was refused for a conflict.
    refused: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(in super::super) struct System {
    /// The file that defines `module` in any shell of the sh family.
    init: Option<String>,
    /// Of the script's first module command.
    line: Option<usize>,
    refused: Option<Placed>,
    rival: Option<Placed>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Placed {
    name: String,
    /// `None` for a module that the job inherits.
    line: Option<usize>,
}

pub(in super::super) fn look(query: &Query, scene: &Scene) -> Option<Seen<System>> {
    let init = scene.inherited_folders("MODULESHOME").pop()?.join("init/sh");
    let init = init.is_file().then(|| scene.show_from_anywhere(&init));
    let commands = &scene.job.commands;
    let line = commands.iter().find(|it| is_module_command(it)).map(|it| scene.line_of(it));

    let modules = Modules::of(scene);
    let clashes = modules.start.after(&modules.steps).clashes;
    let is_it = |it: &&Clash| {
        query.refused.as_ref().is_some_and(|name| it.newcomer.module.answers_to(name))
    };
    let is_barred = |it: &&Clash| it.newcomer.module.conflicts_with(&it.rival.module);
    let clash = clashes.iter().find(is_it).or_else(|| clashes.iter().find(is_barred));
    let placed = |it: &Loaded| Placed {
        name: it.module.name.clone(),
        line: it.step.map(|step| scene.line_of(&commands[modules.steps[step].command])),
    };
    let (refused, rival) = clash.map(|it| (placed(&it.newcomer), placed(&it.rival))).unzip();
    let observations = rival.iter().map(|Placed { name, line }| match line {
        Some(line) => format!("{}:{line} has loaded {name} before", scene.job.script_name),
        None => format!("your shell has {name} loaded, and a job inherits that"),
    });
    let observations = observations.collect();
    Some(Seen { facts: System { init, line, refused, rival }, observations })
}
