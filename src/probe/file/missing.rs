//! Why a path does not exist, the most definite reason first.

use std::path::{Path, PathBuf};

use nix::unistd::AccessFlags;
use schemars::JsonSchema;
use serde::Serialize;

use super::mention::Position;
use super::search::{self, nearest};
use super::subject::{Role, looks_like_path};
use super::{Examination, access, build, lacks_root, mend, mention, references};
use crate::probe::conventions::CONVENTIONS;
use crate::probe::project;

const MAX_CANDIDATES: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Link {
    at: String,
    to: String,
    /// The folder to make for it.
    folder: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Compressed {
    /// The file that exists.
    path: String,
    tool: String,
    /// False if it is the compressed file that is missing.
    is_packed: bool,
}

impl Examination<'_> {
    pub(super) fn missing(&mut self, path: &Path) -> Option<()> {
        if self.obstacle(path).is_some() {
            return Some(());
        }
        if path.file_name().is_some_and(|it| it.to_string_lossy().contains(['*', '?'])) {
            return self.folder_of_pattern(path);
        }
        if self.subject.role == Role::Output {
            return self.folder_for_output(path);
        }
        self.observations.push(format!("{} does not exist", self.facts.path));
        let found = (self.left_behind())
            .or_else(|| self.compressed(path))
            .or_else(|| self.respelt(path))
            .or_else(|| self.in_another_folder())
            .or_else(|| self.elsewhere(path))
            .or_else(|| self.not_built(path))
            .or_else(|| self.offer(&search::abbreviations(path)));
        if found.is_none() {
            self.nowhere(path);
        }
        Some(())
    }

    /// A broken link, or a file where a folder should be.
    fn obstacle(&mut self, path: &Path) -> Option<()> {
        let reached = nearest(path);
        if !reached.is_dir() {
            self.observations.push(format!("{} is a file, not a folder", self.show(reached)));
            self.facts.not_a_folder = Some(self.show(reached));
            return Some(());
        }
        let link = path.ancestors().find(|it| it.parent() == Some(reached))?;
        let target = link.read_link().ok()?;
        let (at, to) = (self.show(link), target.to_string_lossy().into_owned());
        self.observations.push(format!("{at} is a link to {to}, which does not exist from there"));
        // A relative target is often written as seen from where `ln` was run.
        let starts = search::starting_points(self.scene)
            .into_iter()
            .chain(reached.parent().map(Path::to_owned));
        let mut meant: Vec<PathBuf> = starts
            .filter_map(|it| mention::resolve(&to, Some(&it), self.scene))
            .filter(|it| it.exists())
            .take(1)
            .collect();
        if meant.is_empty() {
            meant = search::respelt(&mention::resolve(&to, Some(reached), self.scene)?);
        }
        if let [meant] = &meant[..] {
            self.observations.push(format!("{} exists now", self.show(meant)));
            self.facts.meant = Some(self.show(meant));
            self.facts.link = self.link(link, meant);
        }
        self.facts.broken_link = Some(Link { at, to, folder: None });
        Some(())
    }

    fn link(&self, at: &Path, to: &Path) -> Option<Link> {
        let folder = at.parent().filter(|it| access::may(nearest(it), AccessFlags::W_OK))?;
        let beside =
            to.strip_prefix(folder).ok().and_then(Path::to_str).filter(|it| !it.starts_with('-'));
        let to = beside.map_or_else(|| self.scene.show_from_anywhere(to), str::to_owned);
        Some(Link { at: self.show(at), to, folder: (!folder.exists()).then(|| self.show(folder)) })
    }

    /// Notes `right` as what was meant by `wrong`, with the ways to get there.
    fn settle_on(&mut self, wrong: &Path, right: &Path) -> Option<String> {
        self.observations.push(format!("{} exists now", self.show(right)));
        let (at, to) = mend::diverging(wrong, right);
        // What an interpreter is told to run is named in a command, which is easier to correct.
        let is_code = CONVENTIONS.source.is_in(&self.subject.written)
            && self.scene.failure.as_ref().is_some_and(|it| it.frame.is_none());
        self.facts.mended = mend::repointed(&self.subject, wrong, right, self.scene)
            .filter(|_| !is_code || self.subject.mention.is_some());
        let suits_link = !is_code && (!at.starts_with(to) || at.parent() == Some(to));
        self.facts.link = self.link(at, to).filter(|_| suits_link);
        self.facts.meant = Some(self.show(right));
        self.facts.meant.clone()
    }

    /// A program is often named as its project's folder is.
    fn could_be(&self, found: &Path) -> bool {
        let is_above = self.subject.path.as_ref().is_some_and(|it| it.starts_with(found));
        !is_above && (self.subject.role != Role::Program || found.is_file())
    }

    fn offer(&mut self, candidates: &[PathBuf]) -> Option<()> {
        candidates.first()?;
        let shown: Vec<String> =
            candidates.iter().take(MAX_CANDIDATES).map(|it| self.show(it)).collect();
        let more = candidates.len() - shown.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let verb = if candidates.len() == 1 { "exists" } else { "exist" };
        self.observations.push(format!("{}{more} {verb} now", shown.join(", ")));
        self.facts.candidates = Some(shown);
        Some(())
    }

    fn respelt(&mut self, path: &Path) -> Option<()> {
        let mut near = search::respelt(path);
        near.retain(|it| self.could_be(it));
        let [right] = &near[..] else { return self.offer(&near) };
        let meant = self.settle_on(path, right);
        match right.as_os_str().eq_ignore_ascii_case(path) {
            true => self.facts.other_case = meant,
            false => self.facts.other_spelling = meant,
        }
        Some(())
    }

    /// A pattern that matched nothing reaches the program as it is.
    fn folder_of_pattern(&mut self, pattern: &Path) -> Option<()> {
        let folder = pattern.parent().filter(|it| !it.exists())?;
        self.facts.path = self.show(folder);
        self.observations.push(format!("the folder {} does not exist", self.facts.path));
        _ = self.respelt(folder).or_else(|| self.offer(&search::namesakes(folder, self.scene)));
        Some(())
    }

    fn folder_for_output(&mut self, path: &Path) -> Option<()> {
        let folder = path.parent()?;
        self.observations.push(format!("the folder {} does not exist", self.show(folder)));
        // No output is sent where it would overwrite a file.
        if let [right] = &search::respelt(folder)[..]
            && right.is_dir()
            && !right.join(path.file_name()?).exists()
        {
            return self.respelt(folder);
        }
        if let Some(local) = CONVENTIONS.node_local_folder(path, self.scene) {
            self.facts.node_local = Some(local.to_string_lossy().into_owned());
        } else if lacks_root(path) && self.scene.job.place.started.is_none() {
            // The job's machine may well have had the folders that this one lacks.
        } else if let Some(seen) = access::denial(folder, Role::Output, true, self.scene) {
            self.facts.denial = self.take(seen);
            return Some(());
        }
        self.facts.missing_folder = Some(self.show(folder)).filter(|_| self.is_folder_certain());
        // A folder that differs from job to job has to be made by the job.
        let own = self.subject.mention.as_ref();
        let varies =
            |it: &&str| {
                ["SLURM_JOB_ID", "SLURM_ARRAY_TASK_ID"].iter().any(|name| {
                    self.scene.job.place.variables.get(*name).is_some_and(|id| {
                        it.split(|c: char| !c.is_ascii_digit()).any(|it| it == id)
                    })
                })
            };
        let missing = folder.strip_prefix(nearest(folder)).ok().and_then(Path::to_str);
        let is_computed = own.is_some_and(|it| {
            it.text.trim_start_matches('$').rsplit_once('/').is_some_and(|it| it.0.contains('$'))
        });
        if let Some(own) = own.filter(|_| {
            missing.filter(varies).is_some() || is_computed || self.facts.node_local.is_some()
        }) {
            self.facts.mended = mend::making_folder(own, self.scene);
        }
        Some(())
    }

    /// Without the job's record or its script, the log's folder is only a guess at where it ran.
    fn is_folder_certain(&self) -> bool {
        let job = &self.scene.job;
        !self.subject.is_relative() || job.place.started.is_some() || !job.script_text.is_empty()
    }

    /// The script changed folder, and the file is in the one that it left.
    pub(super) fn left_behind(&mut self) -> Option<()> {
        let workdir = &self.scene.job.place.workdir;
        let path = mention::resolve(&self.subject.written, Some(workdir), self.scene)?;
        (!self.subject.written.is_empty()
            && self.subject.is_relative()
            && self.subject.folder.as_ref() != Some(workdir)
            && path.exists())
        .then_some(())?;
        let first_away =
            self.scene.job.commands.iter().find(|it| it.directory.as_deref() != Some(""));
        let line = self.subject.command.or(first_away).map(|it| self.scene.line_of(it));
        self.observations.push(format!(
            "{} exists now in the folder from which the job was submitted, which the script leaves",
            self.show(&path)
        ));
        self.facts.line = self.facts.line.or(line);
        self.facts.mended = mend::anchored(&self.subject, self.scene);
        self.facts.meant = Some(self.show(&path));
        self.facts.first_part = path
            .strip_prefix(workdir)
            .ok()
            .and_then(|it| Some(it.iter().next()?.to_str()?.to_owned()));
        self.facts.left_behind = self.facts.meant.clone();
        Some(())
    }

    fn compressed(&mut self, path: &Path) -> Option<()> {
        let (other, tool, is_packed) =
            CONVENTIONS.compressors.iter().find_map(|(extension, tool)| {
                let is_packed = path.extension().is_none_or(|it| it != &**extension);
                let other = if is_packed {
                    path.with_added_extension(extension)
                } else {
                    path.with_extension("")
                };
                other.is_file().then_some((other, tool, is_packed))
            })?;
        self.observations.push(format!("{} exists now", self.show(&other)));
        self.facts.compressed =
            Some(Compressed { path: self.show(&other), tool: tool.clone(), is_packed });
        Some(())
    }

    /// The path is right from the script's folder, the source's, or one above.
    fn in_another_folder(&mut self) -> Option<()> {
        let (scene, path) = (self.scene, self.subject.path.clone()?);
        let from_here = || path.strip_prefix(self.subject.folder.as_ref()?).ok()?.to_str();
        let written = if self.subject.is_relative() {
            &self.subject.written
        } else {
            from_here().filter(|_| self.subject.mention.is_none())?
        };
        let there = |it: PathBuf| {
            Some((mention::resolve(written, Some(&it), scene).filter(|it| it.exists())?, it))
        };
        let (found, folder) = search::starting_points(scene)
            .into_iter()
            .filter_map(there)
            .find(|(it, _)| self.could_be(it))?;
        // One run of several may lack its own copy of a file, while the folder above has the template.
        let is_numbered = |it: &Path| {
            it.file_name()
                .is_some_and(|it| it.to_string_lossy().contains(|c: char| c.is_ascii_digit()))
        };
        let workdir = &scene.job.place.workdir;
        if self.subject.role == Role::Unclear
            && !written.contains('/')
            && is_numbered(workdir)
            && workdir.starts_with(&folder)
        {
            return self.offer(&[found]);
        }
        self.facts.found_elsewhere = self.settle_on(&path, &found);
        // A program that is started from the project's top mostly reads its own files from there.
        let is_program_above = workdir.starts_with(&folder)
            && self.subject.mention.as_ref().is_some_and(|it| it.position == Position::Script);
        if self.facts.mended.is_none()
            || is_program_above
            || mend::is_expected(&folder, &self.subject, scene)
        {
            self.enter(&folder);
        }
        Some(())
    }

    fn enter(&mut self, folder: &Path) {
        if let Some(mended) = mend::entering(folder, &self.subject, self.scene) {
            self.facts.mended = Some(mended);
            self.facts.found_from = Some(self.scene.show_from_anywhere(folder));
        }
    }

    pub(super) fn elsewhere(&mut self, path: &Path) -> Option<()> {
        let mut namesakes = search::namesakes(path, self.scene);
        namesakes.retain(|it| self.could_be(it));
        let mut plain =
            namesakes.iter().filter(|it| search::is_plainly_moved(&self.subject, it, self.scene));
        // A file that also agrees in its folders' names outweighs others that do so less.
        let agreement = |it: &Path| search::common_tail(it, path);
        let is_alone = |found: &&PathBuf| {
            namesakes.iter().all(|it| it == *found || agreement(found) > agreement(it))
        };
        let Some(found) = plain.find(is_alone) else { return self.offer(&namesakes) };
        self.facts.found_elsewhere = self.settle_on(path, found);
        let depth = Path::new(&self.subject.written)
            .components()
            .filter(|it| *it != std::path::Component::CurDir)
            .count();
        let start =
            found.ancestors().nth(depth).filter(|it| it.join(&self.subject.written).exists());
        if let Some(folder) = start.filter(|it| mend::is_expected(it, &self.subject, self.scene)) {
            self.enter(folder);
        }
        Some(())
    }

    fn not_built(&mut self, path: &Path) -> Option<()> {
        let seen = build::of(path, self.scene).filter(|_| self.subject.role == Role::Program)?;
        self.facts.build = self.take(seen);
        Some(())
    }

    /// `$NAME/rest` with no value for NAME, where one folder of the project has `rest`.
    pub(super) fn folder_for_variable(&mut self, name: &str, line: usize) -> Option<()> {
        let rest = self.subject.written.strip_prefix('/')?;
        let text = self.subject.mention.as_ref()?.text.replace(['{', '}'], "");
        text.starts_with(&format!("${name}/"))
            .then_some(())
            .filter(|_| !name.starts_with(|c: char| c.is_ascii_digit()))?;
        let mut found = search::namesakes(&self.scene.job.place.workdir.join(rest), self.scene);
        found.retain(|it| it.ends_with(rest));
        let [found] = &found[..] else { return self.offer(&found) };
        let folder = found.ancestors().nth(Path::new(rest).iter().count())?;
        let is_stand_in = |it: &std::ffi::OsStr| CONVENTIONS.stand_in.is_in(&it.to_string_lossy());
        if Path::new(&self.show(folder)).iter().any(is_stand_in) {
            return self.offer(std::slice::from_ref(found));
        }
        let user = self.scene.job.commands.iter().rfind(|it| self.scene.line_of(it) <= line)?;
        let setting = format!("{name}={}", mend::spelt(folder, None, self.scene));
        self.facts.mended =
            mend::patched(self.scene, |it| it.insert_before(user.place.statement.0, &setting));
        self.observations.push(format!("{} exists now", self.show(found)));
        self.facts.meant = Some(self.show(found));
        Some(())
    }

    fn nowhere(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(local) = CONVENTIONS.node_local_folder(path, self.scene) {
            self.facts.node_local = Some(local.to_string_lossy().into_owned());
        }
        let folder = path.parent().filter(|it| !it.exists());
        let folder = folder.filter(|_| !lacks_root(path));
        self.observations.extend(folder.map(|it| format!("nor does the folder {}", self.show(it))));
        self.facts.missing_folder =
            folder.filter(|_| self.is_folder_certain()).map(|it| self.show(it));
        let project = self.scene.show_from_anywhere(&project::top(self.scene));
        self.observations.push(format!("nothing named {name} was found in {project}"));
        self.named_in_project(&name);
    }

    /// The one place that writes the file, or else the one that names it.
    pub(super) fn named_in_project(&mut self, name: &str) {
        if self.scene.failure.is_none() || !looks_like_path(name) {
            return;
        }
        let all = references::to(name, self.scene);
        // Otherwise the line that writes it may be the very one that failed, for want of a folder.
        let has_folder =
            self.subject.path.as_deref().and_then(Path::parent).is_some_and(Path::exists);
        let was_read = self.subject.role == Role::Input || has_folder;
        let writers: Vec<_> = all.iter().filter(|it| it.writes && was_read).collect();
        if let Some(first) = writers.first().filter(|it| writers.iter().all(|w| w.file == it.file))
        {
            self.observations
                .push(format!("{}:{} writes a file of that name", first.file, first.line));
            self.facts.written_by = Some((*first).clone());
        } else if let [only] = &all[..] {
            self.facts.named_in = Some(only.clone());
        }
    }
}
