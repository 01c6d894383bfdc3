//! A path that exists here, and that a container does not see.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::mend;
use super::mention::{self, Position};
use super::search::nearest;
use crate::input::own_uid;
use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::script::Command;

pub(super) struct Container<'a> {
    command: &'a Command,
    /// Among the command's words, `exec` or `run`.
    verb: usize,
}

impl<'a> Container<'a> {
    /// The container that `command` starts; without a command, the script's only one.
    pub fn of(command: Option<&'a Command>, scene: &'a Scene) -> Option<Container<'a>> {
        let started_by = |command: &'a Command| {
            let runtime = command.words.iter().position(|it| {
                CONVENTIONS.container_runtimes.iter().any(|name| name == it.basename())
            })?;
            let verb = command.words[runtime..]
                .iter()
                .position(|it| ["exec", "run"].contains(&&*it.text))?;
            Some(Container { command, verb: runtime + verb })
        };
        let mut all = scene.job.commands.iter().filter_map(started_by);
        command.map_or_else(|| all.next().filter(|_| all.next().is_none()), started_by)
    }

    fn has_option(&self, names: &[&str]) -> bool {
        self.command.words[self.verb..].iter().any(|it| names.contains(&&*it.text))
    }

    /// The folder to bind for `path` to be seen, unless it is seen already.
    pub fn folder_for(&self, path: &Path, scene: &Scene) -> Option<PathBuf> {
        let is_contained = self.has_option(&["-c", "-C", "--contain", "--containall"]);
        let home = scene.home().filter(|_| !is_contained && !self.has_option(&["--no-home"]));
        let here = mention::folder_of(self.command, scene).filter(|_| !is_contained);
        let mentions = mention::mentions(self.command);
        let binds = mentions
            .iter()
            .filter(|it| ["-B", "--bind"].contains(&it.label))
            .flat_map(|it| it.text.split(','));
        let binds = binds.filter(|it| {
            it.split(':').nth(1).is_none_or(|inside| it.starts_with(&format!("{inside}:")))
        });
        let bound =
            binds.filter_map(|it| mention::resolve(it.split(':').next()?, here.as_deref(), scene));
        let seen: Vec<PathBuf> =
            home.map(Path::to_owned).into_iter().chain(here.clone()).chain(bound).collect();
        let is_below = |path: &Path, it: &PathBuf| {
            path.starts_with(it) || it.canonicalize().is_ok_and(|it| path.starts_with(it))
        };
        let path = nearest(path);
        let hidden = [path.to_owned(), path.canonicalize().ok()?]
            .into_iter()
            .find(|path| !seen.iter().any(|it| is_below(path, it)))?;
        // All that is the user's own there, so that other inputs and tasks are served too.
        let folder = if hidden.is_dir() { &hidden } else { hidden.parent()? };
        let is_own = |it: &&Path| {
            it.metadata().is_ok_and(|it| it.uid() == own_uid())
                && !scene.home().is_some_and(|home| home.starts_with(it))
        };
        let folder = folder.ancestors().take_while(is_own).last().unwrap_or(folder);
        // The image has its own /usr, /opt and so on.
        (folder.iter().count() > 2 && !folder.starts_with("/usr")).then(|| folder.to_owned())
    }

    /// The script with `folder` bound, and whatever else the container's arguments need.
    pub fn binding(&self, folder: &Path, scene: &Scene) -> Option<String> {
        let mentions = mention::mentions(self.command);
        let is_data = |it: &&mention::Mention| {
            matches!(it.position, Position::Argument | Position::LastArgument)
                && it.text.starts_with('/')
                && !it.text.contains(':')
        };
        let others = mentions
            .iter()
            .skip(self.verb + 2)
            .filter(is_data)
            .filter_map(|it| self.folder_for(&it.path(scene)?, scene));
        let is_own = |it: &PathBuf| it.metadata().is_ok_and(|it| it.uid() == own_uid());
        let folders: BTreeSet<PathBuf> = others.filter(is_own).chain([folder.to_owned()]).collect();
        let options: String =
            folders.iter().map(|it| format!(" --bind {}", mend::spelt(it, None, scene))).collect();
        let at = self.command.words[self.verb].span.end;
        scene.job.script_text[..at].ends_with(&self.command.words[self.verb].text).then_some(())?;
        mend::replaced(scene, vec![(at..at, options)])
    }
}
