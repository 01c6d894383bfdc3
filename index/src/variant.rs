//! The ordered cases of an entry's fix, and the changes to a batch script that they call for.

use serde::{Deserialize, Serialize};

use crate::Blame;
use crate::template::Expression;

/// sbatch options and their new values. `None` drops the option.
pub type OptionEdits = Vec<(String, Option<Expression>)>;

/// One `###` section of a fix.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Branch {
    Variant(Box<Variant>),
    /// The variants of the snippet with this id.
    Include(String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Variant {
    /// `None` for `otherwise`.
    pub when: Option<Expression>,
    /// These four replace the entry's own. The first two are templates.
    pub title: Option<String>,
    pub cause: Option<String>,
    pub blame: Option<Blame>,
    pub edit: Option<OptionEdits>,
    pub script: Vec<ScriptEdit>,
    pub fix: String,
    /// Of its heading.
    pub line: usize,
}

/// A change to the commands of a batch script.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptEdit {
    /// A list, for each of whose items the change is made.
    pub each: Option<Expression>,
    pub line: Option<Expression>,
    pub position: Position,
    /// A template for shell text.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Position {
    /// In place of this text, on the line or wherever the script has it.
    Replacing(Expression),
    WholeLine,
    /// The script's new text, as a probe gives it.
    WholeScript(Expression),
    Before,
    After,
}

/// What an entry asks a probe.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProbeCall {
    pub probe: String,
    pub arguments: Vec<(String, Expression)>,
}

impl ScriptEdit {
    /// What the item of `each` is called.
    pub const ITEM: &str = "it";
}

impl Variant {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let edits = self.edit.iter().flatten().filter_map(|(_, value)| value.as_ref());
        let places = self.script.iter().flat_map(|edit| {
            let old = match &edit.position {
                Position::Replacing(it) | Position::WholeScript(it) => Some(it),
                _ => None,
            };
            edit.each.iter().chain(&edit.line).chain(old)
        });
        self.when.iter().chain(edits).chain(places)
    }

    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let texts = self.script.iter().map(|edit| &edit.text);
        self.title.iter().chain(&self.cause).chain(texts).chain([&self.fix])
    }
}
