//! What is wrong with a path that a job could not use, and what was meant.

mod access;
mod array;
mod build;
mod container;
mod mend;
mod mention;
mod missing;
mod references;
mod search;
mod spool;
mod subject;
mod variable;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conventions::CONVENTIONS;
use super::project::Relocation;
use super::{Scene, Seen};
use crate::input::own_uid;
use crate::script::is_known;
use container::Container;
pub(super) use mention::resolve;
use mention::{Mention, Position};
pub(super) use search::{is_small, nearest, sources};
use subject::{Role, Subject};
use variable::Variable;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    path: Option<String>,
    /// In place of `path`, for one that was to be run.
    program: Option<String>,
    /// Or for one that was to be written.
    output: Option<String>,
    /// `True` where the message says that permission was denied.
    refused: Option<String>,
}

/// Paths are as [`Scene::show`] gives them. Of the fields from `written_by` on, each tells one fault.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct File {
    path: String,
    written: String,
    role: Role,
    line: Option<usize>,
    exists: Option<bool>,
    /// The script with the fault put right.
    mended: Option<String>,
    /// The one file that was plainly meant.
    meant: Option<String>,
    /// A link that would lead the path there.
    link: Option<missing::Link>,

    /// The only line of the project that names a file which is nowhere.
    named_in: Option<references::Reference>,

    written_by: Option<references::Reference>,
    own_folder: Option<spool::OwnFolder>,
    variable: Option<Variable>,
    unexpanded: Option<String>,
    split: Option<String>,
    array: Option<String>,
    denial: Option<access::Denial>,
    appeared_later: Option<bool>,
    unbound: Option<String>,
    node_local: Option<String>,
    copy: Option<String>,
    other_case: Option<String>,
    other_spelling: Option<String>,
    found_elsewhere: Option<String>,
    found_from: Option<String>,
    left_behind: Option<String>,
    /// With `left_behind`, the file or folder with which the path starts.
    first_part: Option<String>,
    candidates: Option<Vec<String>>,
    broken_link: Option<missing::Link>,
    not_a_folder: Option<String>,
    compressed: Option<missing::Compressed>,
    missing_folder: Option<String>,
    build: Option<build::Build>,
}

/// One path, and what has been learnt of it so far.
struct Examination<'a> {
    scene: &'a Scene,
    subject: Subject<'a>,
    facts: File,
    observations: Vec<String>,
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<File>> {
    if scene.failure.is_none() {
        return before_submission(scene);
    }
    let was_refused = query.refused.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let is_at_fault = |it: &Subject| match (&it.path, was_refused) {
        (Some(path), true) => access::denial(path, it.role, true, scene).is_some(),
        (path, _) => it.written.starts_with('~') || path.as_ref().is_none_or(|it| !it.exists()),
    };
    let is_telling = |it: &Subject| {
        it.mention
            .as_ref()
            .is_some_and(|it| !matches!(it.position, Position::Program | Position::Script))
            && subject::looks_like_path(&it.written)
    };
    let subject =
        match (&query.program, query.output.as_ref().or(query.path.as_ref())) {
            (_, Some(path)) if query.output.is_some() => {
                Subject { role: Role::Output, ..Subject::named(path, scene) }
            }
            (Some(program), _) => Subject { role: Role::Program, ..Subject::named(program, scene) },
            (_, Some(path)) => Subject::named(path, scene),
            _ => split_word(scene).or_else(|| Subject::in_message(scene, is_at_fault)).or_else(
                || Subject::in_message(scene, is_telling).filter(|it| is_in_message(it, scene)),
            )?,
        };
    Examination::new(subject, scene).run(was_refused)
}

fn is_in_message(subject: &Subject, scene: &Scene) -> bool {
    scene
        .failure
        .as_ref()
        .and_then(|it| it.lines.get(it.message_start))
        .is_some_and(|it| it.contains(&subject.written))
}

/// For a message that names no path, such as that `cd` has too many arguments.
fn split_word(scene: &Scene) -> Option<Subject<'_>> {
    let split = mend::split_paths(scene);
    let mut words = mention::mentions(scene.command()?).into_iter().skip(1);
    Some(Subject::at(
        words.find(|it| split.iter().any(|whole| whole.path.starts_with(it.text)))?,
        scene,
    ))
}

/// The path that a message is about, whether or not it exists.
pub(super) fn path_in_message(given: Option<&str>, scene: &Scene) -> Option<PathBuf> {
    let has_folder = |it: &Subject| {
        is_in_message(it, scene)
            && it.role != Role::Program
            && it.path.as_deref().and_then(Path::parent).is_some_and(Path::exists)
    };
    given
        .map(|it| Subject::named(it, scene))
        .or_else(|| Subject::in_message(scene, has_folder))?
        .path
}

/// The paths that the failed command writes to, or else all that it names.
pub(super) fn paths_of_command(scene: &Scene) -> Vec<PathBuf> {
    let mentions = scene.command().map(mention::mentions).unwrap_or_default();
    let mut subjects: Vec<Subject> =
        mentions.into_iter().map(|it| Subject::at(it, scene)).collect();
    subjects.retain(|it| matches!(it.role, Role::Output | Role::Unclear));
    subjects.sort_by_key(|it| it.role != Role::Output);
    subjects.into_iter().filter_map(|it| it.path).collect()
}

/// The first path of the command that is missing, that nothing before it can have made, and for
/// which another was plainly meant.
fn before_submission(scene: &Scene) -> Option<Seen<File>> {
    let command = scene.command().filter(|it| !it.place.conditional)?;
    let earlier = &scene.job.commands[..scene.command_index()?];
    let is_suspect = |it: &Mention| {
        let is_wanted = match it.position {
            Position::Program => it.text.contains('/'),
            Position::Script | Position::ReadByShell => true,
            Position::Argument | Position::LastArgument => {
                subject::looks_like_path(it.text)
                    || command.words.first().is_some_and(|it| it.text == "cd")
            }
            Position::WrittenByShell | Position::Assigned => false,
        };
        is_wanted
            && !it.text.contains(['*', '?', '[', '{', ':', ' '])
            && it.path(scene).is_some_and(|it| !it.exists())
    };
    let only_asks = command.without_launchers().first().is_some_and(|it| {
        ["echo", "printf", "rm", "test", "mkdir", "touch", "tee"].contains(&it.basename())
    });
    let suspects = mention::mentions(command).into_iter().filter(|it| !only_asks && is_suspect(it));
    let may_be_made = |subject: &Subject| {
        let is_code = subject.mention.as_ref().is_some_and(|it| it.position == Position::Script);
        let may_make = |program: &str| {
            !(CONVENTIONS.makes_nothing.is_in(program)
                || is_code && CONVENTIONS.interpreters.is_in(program))
        };
        let missing = subject
            .path
            .as_ref()
            .and_then(|path| path.ancestors().take_while(|it| !it.exists()).last());
        let names_it = |it: &Mention| {
            it.position != Position::Assigned
                && (missing.is_some_and(|path| it.leads_through(path, scene))
                    || it.position == Position::WrittenByShell && !is_known(it.text))
        };
        earlier
            .iter()
            .any(|it| it.without_launchers().first().is_some_and(|it| may_make(it.basename())))
            || mention::in_script(earlier).iter().any(names_it)
    };
    let subjects = suspects
        .map(|it| Subject::at(it, scene))
        .filter(|it| it.role != Role::Output && !may_be_made(it));
    subjects
        .filter_map(|it| Examination::new(it, scene).run(false))
        .find(|it| it.facts.meant.is_some())
}

/// As a command takes it, from the job's working directory.
pub(super) fn shown(path: &Path, scene: &Scene) -> String {
    let shown = scene.show(path);
    if shown.starts_with('-') { format!("./{shown}") } else { shown }
}

impl<'a> Examination<'a> {
    fn new(subject: Subject<'a>, scene: &'a Scene) -> Self {
        let facts = File {
            path: subject
                .path
                .as_ref()
                .map_or_else(|| subject.written.clone(), |it| shown(it, scene)),
            written: subject.written.clone(),
            role: subject.role,
            line: subject.mention.as_ref().map(|it| scene.line_of(it.command)),
            ..File::default()
        };
        Examination { scene, subject, facts, observations: Vec::new() }
    }

    fn run(mut self, was_refused: bool) -> Option<Seen<File>> {
        let is_bare_name =
            self.subject.role == Role::Program && !self.subject.written.contains('/');
        if is_bare_name && !was_refused {
            return None;
        }
        if self.beside_slurms_copy().or_else(|| self.garbled_by_shell()).is_none() {
            self.on_disk(was_refused)?;
        }
        Some(Seen { facts: self.facts, observations: self.observations })
    }

    fn take<T>(&mut self, seen: Seen<T>) -> Option<T> {
        self.observations.extend(seen.observations);
        Some(seen.facts)
    }

    fn show(&self, path: &Path) -> String {
        shown(path, self.scene)
    }

    /// The program was not given the path that the script's author had in mind.
    fn garbled_by_shell(&mut self) -> Option<()> {
        let (scene, written) = (self.scene, self.subject.written.clone());
        scene.failure.as_ref()?;
        if let Some(seen) = array::range_of_inputs(&self.subject, scene)
            .filter(|_| !self.subject.path.as_ref().is_some_and(|it| it.is_file()))
        {
            self.facts.array = self.take(seen);
            return Some(());
        }
        // A program that makes paths absolute shows `~` in the middle.
        let tilde = written.find("~/").filter(|&at| at == 0 || written[..at].ends_with('/'));
        if let Some(at) = tilde {
            let path = mention::resolve(&written[at..], None, scene)?;
            let state = if path.exists() { "exists now" } else { "does not exist either" };
            self.observations
                .push(format!("the program was given `~` itself; {} {state}", path.display()));
            self.facts.unexpanded = Some("~".to_owned());
            self.facts.mended = mend::with_home(&written[at..], scene);
            return Some(());
        }
        if let Some(at) = written.find('$') {
            let name = written[at..].split('/').next()?;
            self.observations
                .push(format!("the program was given `{name}` itself, and not its value"));
            self.facts.unexpanded = Some(name.to_owned());
            self.facts.mended = mend::with_double_quotes(&written, scene);
            return Some(());
        }
        let split = mend::split_paths(scene);
        if let Some(whole) = split.iter().find(|it| it.path.split(' ').any(|part| part == written))
        {
            self.observations
                .push(format!("`{}` has a space, at which the shell split it", whole.path));
            self.facts.split = Some(whole.path.clone());
            self.facts.mended = mend::quoted(&split, scene);
            return Some(());
        }
        self.empty_variable()
    }

    fn empty_variable(&mut self) -> Option<()> {
        let (scene, written) = (self.scene, &self.subject.written);
        // The script may name only the folder, and the program add the rest.
        let starts = || {
            Path::new(written)
                .ancestors()
                .filter_map(Path::to_str)
                .filter(|it| it.len() > 1 || it == written)
        };
        let mentions = self.subject.mention.clone().map_or_else(
            || self.subject.command.map(mention::mentions).unwrap_or_default(),
            |it| vec![it],
        );
        let below = self
            .subject
            .folder
            .as_ref()
            .and_then(|it| Path::new(written).strip_prefix(it).ok()?.to_str());
        let name = mentions.iter().filter(|it| !is_known(it.text)).find_map(|it| {
            starts()
                .chain(below)
                .find_map(|value| mention::empty_variables(it.text, value))?
                .into_iter()
                .next()
        })?;
        let mut variable = self.take(variable::examine(&name, scene)?)?;
        self.facts.mended = variable.mended.take();
        if variable.is_never_set && variable.meant.is_none() {
            self.folder_for_variable(&name, variable.line);
        }
        self.facts.variable = Some(variable);
        Some(())
    }

    fn on_disk(&mut self, was_refused: bool) -> Option<()> {
        let scene = self.scene;
        let Some(path) = self.subject.path.clone().filter(|_| !self.subject.written.is_empty())
        else {
            return self.left_behind();
        };
        let container = Container::of(self.subject.command, scene);
        if container.is_some() && lacks_root(&path) {
            return None;
        }
        let is_moved = scene.relocation().is_some_and(|it| path.starts_with(&it.now));
        if is_moved {
            // Neither the permissions of a copy nor a file that it has say what the job met.
            let needed = if self.subject.role == Role::Output { path.parent()? } else { &path };
            let Relocation { then, now } =
                scene.relocation().filter(|_| !was_refused && !needed.exists())?;
            let now = scene.show_from_anywhere(now);
            self.observations.push(format!("the job's {} is taken to be {now}", then.display()));
        } else if is_foreign(&path, scene) || was_refused && is_elsewhere(&path, scene) {
            return (!was_refused).then(|| self.on_another_machine(&path)).flatten();
        }
        if let Some(seen) = access::denial(&path, self.subject.role, was_refused, scene) {
            self.facts.denial = self.take(seen);
            return Some(());
        }
        let needed = if self.subject.role == Role::Output { path.parent()? } else { &path };
        self.facts.exists = Some(needed.exists());
        if !needed.exists() {
            return self.missing(&path);
        }
        let shown = self.show(needed);
        if was_refused {
            self.observations
                .push(format!("nothing on the way to {} denies you access now", self.facts.path));
        } else if has_appeared_since(needed, scene) {
            self.facts.appeared_later = Some(true);
            self.observations
                .push(format!("{shown} exists now, but appeared only after the job had started"));
        } else {
            self.observations.push(format!("{shown} exists now, on this node"));
            self.hidden_from_job(needed, container);
        }
        Some(())
    }

    /// Whether the path exists there is unknown, but the project may still have the file, or name it.
    fn on_another_machine(&mut self, path: &Path) -> Option<()> {
        // A file that lies right in a home, as `/home/ada/x` does, is in no project.
        let is_input =
            self.subject.role != Role::Output && lacks_root(path) && path.iter().count() > 4;
        let name =
            path.file_name()?.to_str().filter(|it| is_input && subject::looks_like_path(it))?;
        if self.elsewhere(path).is_none() {
            self.named_in_project(name);
        }
        Some(())
    }

    fn hidden_from_job(&mut self, path: &Path, container: Option<Container>) -> Option<()> {
        let scene = self.scene;
        if let Some(local) = CONVENTIONS.node_local_folder(path, scene) {
            self.facts.node_local = Some(local.to_string_lossy().into_owned());
            let top = path.ancestors().find(|it| it.parent() == Some(local))?;
            let top = if top.metadata().ok()?.uid() == own_uid() { top } else { path };
            let copy = scene.job.place.workdir.join(top.file_name()?);
            copy.symlink_metadata().err().filter(|_| self.subject.role != Role::Output)?;
            self.facts.mended = mend::repointed(&self.subject, top, &copy, scene);
            self.facts.copy = Some(self.show(top));
            return Some(());
        }
        let container = container?;
        let folder = container.folder_for(path, scene)?;
        self.observations.push(format!("the container is not given {}", self.show(&folder)));
        self.facts.unbound = Some(self.show(&folder));
        self.facts.mended = container.binding(&folder, scene);
        Some(())
    }
}

/// Not even the start of it, such as `/scratch/ada`, is on this machine.
fn lacks_root(path: &Path) -> bool {
    let reached = nearest(path).iter().count();
    reached <= 2 && path.iter().count() > reached + 1
}

/// Slurm does not place the job here, and nor does `path`.
fn is_elsewhere(path: &Path, scene: &Scene) -> bool {
    scene.job.place.started.is_none() && lacks_root(path)
}

/// Whether the log seems to be from another machine: neither Slurm nor a script places it here, and
/// `path` or the failing code is in no place that exists.
pub(super) fn is_foreign(path: &Path, scene: &Scene) -> bool {
    let Some(failure) = &scene.failure else { return lacks_root(path) };
    let code =
        failure.frame.as_ref().filter(|it| !it.is_in_batch_script() && it.file.starts_with('/'));
    let is_code_foreign = code.is_some_and(|it| lacks_root(Path::new(&it.file)));
    scene.job.place.started.is_none()
        && (is_code_foreign || scene.job.script_text.is_empty() && lacks_root(path))
}

fn has_appeared_since(path: &Path, scene: &Scene) -> bool {
    let place = &scene.job.place;
    let born = path.metadata().ok().and_then(|it| it.created().or(it.modified()).ok());
    let born = born.and_then(|it| it.duration_since(UNIX_EPOCH).ok()).map(|it| it.as_secs() as i64);
    born.zip(place.started.or(place.ended)).is_some_and(|(born, since)| born > since)
}
