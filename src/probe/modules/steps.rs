//! What a script's commands do to its modules.

use std::path::PathBuf;

use crate::probe::Scene;
use crate::script::{Command, is_known};

#[derive(Debug, Clone)]
pub(super) struct Step {
    /// Among the script's commands, the one that does it, or that it is to be put before.
    pub command: usize,
    pub action: Action,
}

#[derive(Debug, Clone)]
pub(super) enum Action {
    /// A plan changes `requests`, or adds a step for which nothing is `written`.
    Load {
        written: Option<String>,
        requests: Vec<String>,
    },
    Unload(String),
    Purge {
        is_forced: bool,
    },
    Use {
        folder: PathBuf,
        is_written: bool,
    },
    Unuse(PathBuf),
    /// It may load modules, or change where they are looked for.
    Unknown,
}

/// `ml NAME` loads a module unless the name is one of these.
const SUBCOMMANDS: &str = "add av avail category del delete describe disable display help \
    is-avail is-loaded key keyword li list load ov overview purge r refresh reload reset restore rm \
    s save savelist show spider sw swap switch try-add try-load unload unuse update use whatis";

pub(super) fn of_script(scene: &Scene) -> Vec<Step> {
    let commands = scene.job.commands.iter().enumerate();
    let steps = commands.flat_map(|(at, command)| {
        actions(command, scene).into_iter().map(move |action| Step { command: at, action })
    });
    steps.collect()
}

pub(in super::super) fn is_module_command(command: &Command) -> bool {
    command.words.first().is_some_and(|it| it.text == "module" || it.text == "ml")
}

/// The name by which a word of `module load` is looked up.
pub(super) fn request_for(word: &str) -> &str {
    word.trim_end_matches("/default").trim_end_matches(".lua").trim_end_matches('/')
}

fn actions(command: &Command, scene: &Scene) -> Vec<Action> {
    let used = |word: &str| match scene.locate(word, command) {
        Some(folder) => Action::Use { folder, is_written: true },
        None => Action::Unknown,
    };
    let words: Vec<&str> = command.words.iter().map(|it| it.text.as_str()).collect();
    if !is_module_command(command) {
        let paths = command.assigns.iter().filter(|(name, _)| name == "MODULEPATH");
        let parts = paths.flat_map(|(_, value)| value.rsplit(':'));
        let parts = parts.filter(|it| it.trim_matches(['$', '{', '}']) != "MODULEPATH");
        return parts
            .map(used)
            .chain(runs_unseen_code(&words).then_some(Action::Unknown))
            .collect();
    }
    let is_forced = words.iter().any(|it| ["--force", "-f"].contains(it));
    let is_option = |it: &str| it.starts_with("--") || it.starts_with('-') && it.len() == 2;
    let words: Vec<&str> = words.into_iter().filter(|it| !is_option(it)).collect();
    let load = |word: &&str| match word.strip_prefix('-') {
        Some(name) => Action::Unload(name.to_owned()),
        // Patterns, and the version ranges and variants of Environment Modules.
        None if !is_known(word)
            || word.contains(['@', '=', '*', '{', '~'])
            || word.starts_with(['+', '/', '.']) =>
        {
            Action::Unknown
        }
        None => Action::Load {
            written: Some(word.to_string()),
            requests: vec![request_for(word).into()],
        },
    };
    let unload = |word: &&str| Action::Unload(word.to_string());
    match &words[..] {
        [_, "load" | "add" | "try-load" | "try-add", names @ ..] => {
            names.iter().map(load).collect()
        }
        [_, "unload" | "rm" | "del", names @ ..] => names.iter().map(unload).collect(),
        [_, "swap" | "switch" | "sw", old @ .., new] => {
            old.iter().map(unload).chain([load(new)]).collect()
        }
        [_, "purge", ..] => vec![Action::Purge { is_forced }],
        [_, "use", folders @ ..] => folders.iter().map(|it| used(it)).collect(),
        [_, "unuse", folders @ ..] => {
            folders.iter().filter_map(|it| scene.locate(it, command)).map(Action::Unuse).collect()
        }
        [_, "restore" | "reset" | "r" | "source" | "load-any", ..] => vec![Action::Unknown],
        ["ml", names @ ..] if !SUBCOMMANDS.split(' ').any(|it| names.first() == Some(&it)) => {
            names.iter().map(load).collect()
        }
        _ => Vec::new(),
    }
}

/// The scripts that activate Python's environments are known to leave modules alone.
fn runs_unseen_code(words: &[&str]) -> bool {
    match words {
        ["source" | ".", file, ..] => !file.ends_with("activate") && !file.ends_with("/conda.sh"),
        ["eval", ..] => true,
        _ => false,
    }
}

impl Action {
    /// A plan has added it.
    pub fn is_planned(&self) -> bool {
        matches!(self, Action::Load { written: None, .. } | Action::Use { is_written: false, .. })
    }

    /// What the script asks to have loaded.
    pub fn written_request(&self) -> Option<&str> {
        let Action::Load { written, .. } = self else { return None };
        written.as_deref().map(request_for)
    }
}
