//! The options in the source of the program that failed. A usage text often leaves out long names
//! and those of subcommands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Scene, Seen, source, spelling, usage};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Declared {
    /// Separated by spaces.
    options: String,
}

pub(super) fn look(_: &Query, scene: &Scene) -> Option<Seen<Declared>> {
    let program = usage::program(scene.failure.as_deref()?)?;
    let words = spelling::runs_of_program(scene).flat_map(|command| &command.words);
    let mut paths = words.filter(|word| word.basename() == program).map(|word| &*word.text);
    let source = source::text_of(&scene.directory()?.join(paths.next().unwrap_or(program)))?;
    let code = source.lines().filter(|line| !line.trim_start().starts_with('#'));
    let quoted = code.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    let options: Vec<&str> =
        quoted.filter(|it| it.starts_with("--") && !it.contains(' ')).collect();
    Some(Seen { facts: Declared { options: options.join(" ") }, observations: Vec::new() })
}
