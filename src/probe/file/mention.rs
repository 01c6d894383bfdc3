//! The places at which a script may name a path.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::script::{Command, Word, is_known};

/// What only the running shell knows. The group is the name of a plain variable.
static COMPUTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{([0-9A-Z_a-z]+)\}|\$([0-9A-Z_a-z]+)|\$[$!#@*?]|\$\{[^}]*\}|\$\(.*\)|`[^`]*`")
        .expect("a valid regex")
});

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Position {
    Program,
    /// What an interpreter is told to run.
    Script,
    Argument,
    LastArgument,
    ReadByShell,
    WrittenByShell,
    Assigned,
}

#[derive(Debug, Clone)]
pub(super) struct Mention<'a> {
    pub command: &'a Command,
    /// With the variables filled in that are known, and without any `--option=`.
    pub text: &'a str,
    /// Of the whole word.
    pub span: Range<usize>,
    pub position: Position,
    /// The option or variable whose value it is.
    pub label: &'a str,
}

pub(super) fn mentions(command: &Command) -> Vec<Mention<'_>> {
    let work = command.without_launchers();
    let is_interpreted =
        work.first().is_some_and(|it| CONVENTIONS.interpreters.is_in(it.basename()));
    let takes_text = |text: &str| ["-c", "-m", "-e"].contains(&text);
    let script = work.iter().skip(1).find(|it| !it.text.starts_with('-') || takes_text(&it.text));
    let mut found = Vec::new();
    let mut previous = "";
    for word in &command.words {
        let is = |other: Option<&Word>| other.is_some_and(|it| std::ptr::eq(it, word));
        let position = match () {
            _ if is(work.first()) => Position::Program,
            _ if is(script) && is_interpreted => Position::Script,
            _ if is(work.last()) => Position::LastArgument,
            _ => Position::Argument,
        };
        let joined = word.text.split_once('=').filter(|(key, _)| !key.contains(['/', ' ']));
        let (label, text) = joined.unwrap_or((previous, &word.text));
        found.push(Mention { command, text, span: word.span.clone(), position, label });
        previous = if word.text.starts_with('-') && joined.is_none() { &word.text } else { "" };
    }
    let read = command.read_from.iter().map(|it| (it, Position::ReadByShell));
    let written = command.written_to.iter().map(|it| (it, Position::WrittenByShell));
    found.extend(read.chain(written).map(|(word, position)| Mention {
        command,
        text: &word.text,
        span: word.span.clone(),
        position,
        label: "",
    }));
    found.extend(command.assigns.iter().map(|(label, text)| Mention {
        command,
        text,
        span: command.span.clone(),
        position: Position::Assigned,
        label,
    }));
    found
}

pub(super) fn in_script(commands: &[Command]) -> Vec<Mention<'_>> {
    commands.iter().flat_map(mentions).collect()
}

/// `path` as seen from `folder`, without `.` and `..`. A leading `~` is the home.
pub fn resolve(path: &str, folder: Option<&Path>, scene: &Scene) -> Option<PathBuf> {
    let joined = match Path::new(path).strip_prefix("~") {
        Ok(rest) => scene.home()?.join(rest),
        Err(_) if path.starts_with('/') => path.into(),
        Err(_) => folder?.join(path),
    };
    let mut clean = PathBuf::new();
    for part in joined.components() {
        match part {
            // Above a link is the folder above its target.
            Component::ParentDir if !clean.is_symlink() && !clean.ends_with("..") => {
                _ = clean.pop()
            }
            _ => clean.push(part),
        }
    }
    Some(scene.located(clean))
}

pub(super) fn folder_of(command: &Command, scene: &Scene) -> Option<PathBuf> {
    resolve(command.directory.as_ref()?, Some(&scene.job.place.workdir), scene)
}

impl Mention<'_> {
    pub fn is_relative(&self) -> bool {
        !self.text.is_empty() && !self.text.starts_with(['/', '~', '$', '`', '-'])
    }

    /// `None` if the shell computes it.
    pub fn path(&self, scene: &Scene) -> Option<PathBuf> {
        let text = Some(self.text).filter(|it| is_known(it) && !it.is_empty())?;
        resolve(text, folder_of(self.command, scene).as_deref(), scene)
    }

    pub fn exists(&self, scene: &Scene) -> bool {
        self.path(scene).is_some_and(|it| it.exists())
    }

    /// Whether it, or a part of it such as one side of `a:b`, is `path` or lies below that.
    pub fn leads_through(&self, path: &Path, scene: &Scene) -> bool {
        let folder = folder_of(self.command, scene);
        let parts = self.text.split([' ', '\n', '=', ',', ':', ';', '\'', '"', '(', ')']);
        [self.text].into_iter().chain(parts).filter(|it| !it.is_empty()).any(|part| {
            let full = resolve(part, folder.as_deref(), scene);
            let texts = full.iter().filter_map(|it| it.to_str()).chain([part]);
            let mut folders = texts.flat_map(|it| Path::new(it).ancestors());
            folders.any(|it| it == path)
                || !is_known(part) && self.could_become(part, full.as_deref(), path)
        })
    }

    fn could_become(&self, part: &str, full: Option<&Path>, path: &Path) -> bool {
        let pattern =
            full.filter(|_| !part.starts_with('$')).map_or(part.into(), Path::to_string_lossy);
        let mut starts = Path::new(&*pattern).ancestors().filter_map(Path::to_str);
        let ends_in_name = |it: &&str| {
            it == &pattern || !it.ends_with('}') && is_known(it.rsplit('/').next().unwrap_or(it))
        };
        starts
            .by_ref()
            .filter(ends_in_name)
            .any(|it| has_own_text(it) && empty_variables(it, &path.to_string_lossy()).is_some())
    }
}

/// More than what the shell computes, so that not every path fits it.
pub(super) fn has_own_text(text: &str) -> bool {
    COMPUTED.replace_all(text, "").contains(char::is_alphanumeric)
}

/// If the shell can have made `value` of `text`, the variables that then were empty.
pub(super) fn empty_variables(text: &str, value: &str) -> Option<Vec<String>> {
    let literals: Vec<&str> = COMPUTED.split(text).collect();
    literals.iter().all(|it| value.contains(it)).then_some(())?;
    let escaped: Vec<String> = literals.into_iter().map(regex::escape).collect();
    let values = Regex::new(&format!("^{}$", escaped.join("(.*?)"))).ok()?.captures(value)?;
    let computed = COMPUTED.captures_iter(text).zip(values.iter().skip(1).flatten());
    let empty = computed.filter(|(_, value)| value.is_empty());
    Some(empty.filter_map(|(it, _)| Some(it.get(1).or(it.get(2))?.as_str().to_owned())).collect())
}
