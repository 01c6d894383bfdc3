//! The change to the script that makes it run another Python.

use schemars::JsonSchema;
use serde::Serialize;

use super::Case;
use super::interpreter::{Interpreter, is_python};
use super::invocation::Choice;
use crate::probe::Scene;
use crate::probe::environments::{Environment, Kind};
use crate::probe::job_shell::{Activation, ModuleOffer};
use crate::probe::modules::Changes;
use crate::script::{Command, Word};

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Switch {
    /// The environment or interpreter.
    name: String,
    /// The words that choose it.
    new: Vec<String>,
    /// Unknown if the script has no safe place for them.
    line: Option<usize>,
    /// What they replace on that line. Without it, they go before the line.
    old: Option<String>,
    /// For a module, the changes to the script's module commands.
    changes: Option<Changes>,
}

impl Switch {
    pub fn to(target: &Interpreter, case: &Case) -> Switch {
        let scene = case.scene;
        let program = vec![scene.show_from_anywhere(&target.program)];
        let environment = target.environment.as_ref();
        let unplaced = Switch {
            name: scene.show(environment.map_or(&target.program, |it| &it.prefix)),
            new: environment.and_then(|it| it.activation(scene)).unwrap_or(program),
            line: None,
            old: None,
            changes: None,
        };
        unplaced.placed(target, case).unwrap_or(unplaced)
    }

    pub fn loading(offer: &ModuleOffer) -> Switch {
        let load = ["module", "load"].map(str::to_owned).into_iter();
        Switch {
            name: offer.plan.module.name.clone(),
            new: load.chain(offer.plan.chain.iter().cloned()).collect(),
            line: None,
            old: None,
            changes: offer.changes.clone(),
        }
    }

    /// Has the activation ask for `target` instead.
    pub fn instead_of(
        activation: &Activation,
        target: &Environment,
        scene: &Scene,
    ) -> Option<Switch> {
        let tool = activation.tool.as_ref().filter(|_| target.kind == Kind::Conda);
        let new = match tool {
            Some(tool) => vec![tool.clone(), "activate".into(), target.argument_for(tool, scene)],
            None => target.activation(scene)?,
        };
        let command = activation.command.as_ref();
        Some(Switch {
            name: scene.show(&target.prefix),
            new,
            line: command.map(|it| scene.line_of(it)),
            old: command.map(|it| scene.job.script_text[it.span.clone()].to_owned()),
            changes: None,
        })
    }

    fn placed(&self, target: &Interpreter, case: &Case) -> Option<Switch> {
        let (scene, command) = (case.scene, case.run.command.as_ref()?);
        let in_target = |word: &Word| match is_python(word.basename()) {
            true => Some(scene.show_from_anywhere(&target.program)),
            false => {
                let launcher = target.program.with_file_name(word.basename());
                launcher.is_file().then(|| scene.show_from_anywhere(&launcher))
            }
        };
        match &case.run.chosen_by {
            Choice::Search(word) => {
                let activated =
                    target.environment.as_ref().and_then(|it| self.activating(it, word, case));
                activated
                    .or_else(|| Some(self.replacing(word, command, vec![in_target(word)?], scene)))
            }
            Choice::Path(word) => {
                Some(self.replacing(word, command, vec![in_target(word)?], scene))
            }
            Choice::Shebang(word) => {
                let new = vec![scene.show_from_anywhere(&target.program), word.text.clone()];
                Some(self.replacing(word, command, new, scene))
            }
            Choice::Runner | Choice::Container | Choice::Unknown => None,
        }
    }

    fn activating(&self, target: &Environment, word: &Word, case: &Case) -> Option<Switch> {
        let scene = case.scene;
        (word.text.contains('/') || target.bin().join(&word.text).exists()).then_some(())?;
        let current = case.run.shell.activation.as_ref();
        if let Some(activation) = current.filter(|_| case.run.is_activated()) {
            // The script's other commands may need the environment that it has.
            let old = activation.environment.as_ref()?.bin();
            let programs =
                scene.job.commands.iter().filter_map(|it| it.without_launchers().first());
            let mut names = programs.map(|it| &it.text).filter(|it| !it.contains('/'));
            names
                .all(|it| !old.join(it).exists() || target.bin().join(it).exists())
                .then_some(())?;
            if activation.command.is_some() {
                return Switch::instead_of(activation, target, scene);
            }
        }
        let command = case.run.command.as_ref()?;
        let since = current.and_then(|it| it.command.as_ref()).map_or(0, |it| it.span.start);
        let mut alike = case.alike.iter().filter_map(|it| it.command.as_ref());
        let first = alike.find(|it| it.span.start > since).unwrap_or(command);
        let new = target.activation(scene)?;
        Some(Switch { new, line: Some(scene.line_of(first)), ..self.clone() })
    }

    /// A word that comes from a variable is changed where the variable is set.
    fn replacing(&self, word: &Word, command: &Command, new: Vec<String>, scene: &Scene) -> Switch {
        let text = &scene.job.script_text;
        let written = &text[word.span.clone()];
        let variable = written.trim_matches(['"', '$', '{', '}']);
        let earlier = scene.job.commands.iter().filter(|it| it.span.start < command.span.start);
        let mut setting =
            earlier.filter(|it| it.assigns == [(variable.to_owned(), word.text.clone())]);
        let value = setting.next_back().filter(|it| it.words.is_empty() && new.len() == 1);
        let value = value.and_then(|it| Some((it, text[it.span.clone()].split_once('=')?.1)));
        let (command, old) = value.unwrap_or((command, written));
        // A variable may hold several words.
        let is_whole =
            value.is_some() || command.words.iter().filter(|it| it.span == word.span).count() == 1;
        let line = is_whole.then(|| scene.line_of(command));
        Switch { new, line, old: Some(old.to_owned()), ..self.clone() }
    }
}
