//! What every probe is told: where the job ran, what its script does, and where it went wrong.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::project::Relocation;
use crate::facts::Frame;
use crate::run::Workplace;
use crate::script::{Command, Submission, line_number};

#[derive(Clone)]
pub struct Scene {
    pub(super) job: Arc<JobScene>,
    /// Among `job.commands`, the one that failed or is being checked.
    command: Option<usize>,
    /// `None` before submission.
    pub(super) failure: Option<Arc<Failure>>,
    /// When a program that a probe asks must have answered.
    pub(super) deadline: Instant,
    /// Worked out by the first probe that asks.
    relocation: Arc<OnceLock<Option<Relocation>>>,
}

pub(super) struct JobScene {
    pub place: Workplace,
    /// Empty if the script is not known.
    pub script_name: String,
    pub script_text: String,
    /// Tells one text from another without a copy of either.
    pub script_hash: u64,
    pub script_folder: Option<PathBuf>,
    /// The value of `--array`.
    pub array: Option<String>,
    /// With the variables filled in that can be known without running anything.
    pub commands: Vec<Command>,
}

pub struct Failure {
    /// The lines that lead up to the error's message, and then those of the message itself.
    pub lines: Vec<String>,
    /// Where in `lines` the message starts.
    pub message_start: usize,
    pub frame: Option<Frame>,
}

impl Scene {
    pub fn new(place: &Workplace, script: Option<&Submission>) -> Scene {
        let array = script.and_then(|it| it.value("array")).map(str::to_owned);
        let script = script.map(|submission| &submission.script);
        let file = script.and_then(|it| std::path::absolute(&it.name).ok());
        let job = JobScene {
            place: place.clone(),
            script_folder: file.as_deref().and_then(Path::parent).map(Path::to_owned),
            array,
            script_name: script.map(|it| it.name.clone()).unwrap_or_default(),
            script_text: script.map(|it| it.text.clone()).unwrap_or_default(),
            script_hash: BuildHasherDefault::<DefaultHasher>::default()
                .hash_one(script.map(|it| &it.text)),
            commands: script.map(|it| it.commands(place.variables.clone())).unwrap_or_default(),
        };
        Scene {
            job: Arc::new(job),
            command: None,
            failure: None,
            deadline: Instant::now(),
            relocation: Arc::default(),
        }
    }

    /// About the innermost command that holds this byte of the script.
    pub fn at_command(&self, byte: Option<usize>) -> Scene {
        let holds = |it: &Command| byte.is_some_and(|byte| it.span.contains(&byte));
        let command = self.job.commands.iter().position(holds);
        Scene { command, ..self.clone() }
    }

    pub fn after(self, failure: Failure) -> Scene {
        Scene {
            command: self.failed_command(&failure),
            failure: Some(Arc::new(failure)),
            relocation: Arc::default(),
            ..self
        }
    }

    /// About the command that runs `program`: the one that failed if it does, else the first.
    pub(super) fn running(&self, program: &str) -> Scene {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let runs = |it: &Command| it.program().is_some_and(|it| name(&it) == name(program));
        let first =
            self.job.commands.iter().position(runs).filter(|_| !self.command().is_some_and(runs));
        Scene { command: first.or(self.command), ..self.clone() }
    }

    /// The container runtime in which the failure may have been. This machine's programs and
    /// libraries say nothing about an image's.
    pub(super) fn container(&self) -> Option<String> {
        let suspects = self.command().map_or(&self.job.commands[..], std::slice::from_ref);
        let mut words = suspects.iter().flat_map(|it| &it.words);
        Some(words.find(|it| it.starts_container())?.text.clone())
    }

    /// Where the project lay when the job ran, if that is not where it lies now.
    pub(super) fn relocation(&self) -> Option<&Relocation> {
        self.relocation.get_or_init(|| Relocation::of(self.failure.as_ref()?, self)).as_ref()
    }

    /// Where a path of the job's is now.
    pub(super) fn located(&self, path: PathBuf) -> PathBuf {
        self.relocation().and_then(|it| it.apply(&path)).unwrap_or(path)
    }

    /// Only a job that may be probed is given a place.
    pub(super) fn may_read_files(&self) -> bool {
        self.job.place.workdir.is_absolute()
    }

    /// A long search stops here, to leave time for an answer from what it has.
    pub(super) fn is_late(&self) -> bool {
        Instant::now() + Duration::from_millis(250) > self.deadline
    }

    pub(super) fn until(&self, deadline: Instant) -> Scene {
        Scene { deadline, ..self.clone() }
    }

    pub(super) fn command_index(&self) -> Option<usize> {
        self.command
    }

    /// The byte of the script at which the command starts.
    pub fn command_start(&self) -> Option<usize> {
        self.command().map(|command| command.span.start)
    }

    pub(super) fn command(&self) -> Option<&Command> {
        self.job.commands.get(self.command?)
    }

    pub(super) fn line_of(&self, command: &Command) -> usize {
        line_number(&self.job.script_text, command.span.start)
    }

    /// `job.sh:7`, or the script alone.
    pub(super) fn place_of(&self, command: Option<&Command>) -> String {
        let name = self.job.script_name.rsplit('/').next().unwrap_or_default();
        command.map_or(name.to_owned(), |it| format!("{name}:{}", self.line_of(it)))
    }

    pub(super) fn home(&self) -> Option<&Path> {
        self.job.place.variables.get("HOME").map(Path::new)
    }

    /// A variable that the job starts with. It inherits those of the user's shell.
    pub(super) fn inherited(&self, name: &str) -> Option<String> {
        self.job.place.variables.get(name).cloned().or_else(|| std::env::var(name).ok())
    }

    /// The absolute paths that such a variable lists.
    pub(super) fn inherited_folders(&self, name: &str) -> Vec<PathBuf> {
        let value = self.inherited(name).unwrap_or_default();
        std::env::split_paths(&value).filter(|it| it.is_absolute()).collect()
    }

    /// Where the command ran, unless a `cd` made that unknown.
    pub(super) fn directory(&self) -> Option<PathBuf> {
        let below = self.command().map_or(Some(""), |command| command.directory.as_deref())?;
        Some(self.job.place.workdir.join(below))
    }

    /// As people write it: from the working directory if it is below that, else from `~`.
    pub(super) fn show(&self, path: &Path) -> String {
        let (workdir, home) = (&self.job.place.workdir, self.home());
        let in_workdir = path.strip_prefix(workdir).ok().filter(|_| Some(&**workdir) != home);
        let in_home = || Some(Path::new("~").join(path.strip_prefix(home?).ok()?));
        let shown = in_workdir.map(Path::to_owned).or_else(in_home).unwrap_or(path.to_owned());
        let shown: PathBuf = shown.components().collect();
        if shown.as_os_str().is_empty() { ".".to_owned() } else { shown.to_string_lossy().into() }
    }

    /// As a script can write it in any folder: from `~` if it is below that.
    pub(super) fn show_from_anywhere(&self, path: &Path) -> String {
        let in_home = self.home().and_then(|home| path.strip_prefix(home).ok());
        let shown = in_home.map_or(path.to_owned(), |below| Path::new("~").join(below));
        shown.components().collect::<PathBuf>().to_string_lossy().into()
    }

    /// The file that a word of `command` means, unless it is computed or its folder is unknown.
    pub(super) fn locate(&self, word: &str, command: &Command) -> Option<PathBuf> {
        let path = match word.strip_prefix("~/") {
            _ if word.contains(['$', '`', '*']) => return None,
            Some(below) => self.home()?.join(below),
            None if word.starts_with('/') => word.into(),
            None => self.job.place.workdir.join(command.directory.as_ref()?).join(word),
        };
        Some(self.located(path.components().collect()))
    }

    /// The folders in which the job worked, and up to two of the user's own above each, short of
    /// the home.
    pub(super) fn project_folders(&self) -> Vec<PathBuf> {
        let owner = |folder: &Path| folder.metadata().ok().map(|it| it.uid());
        let starts = self.directory().into_iter().chain([self.job.place.workdir.clone()]);
        let mut folders: Vec<PathBuf> = Vec::new();
        for start in starts.filter_map(|it| it.canonicalize().ok()) {
            let is_own = |it: &&Path| Some(*it) != self.home() && owner(it) == owner(&start);
            let above = start.ancestors().skip(1).take(2).take_while(is_own);
            let above = above.filter(|_| Some(&*start) != self.home());
            for folder in std::iter::once(&*start).chain(above) {
                if !folders.iter().any(|it| it == folder) {
                    folders.push(folder.to_owned());
                }
            }
        }
        folders
    }

    /// The shell names the line. Any other message names a file or program that the command does.
    fn failed_command(&self, failure: &Failure) -> Option<usize> {
        let commands = || {
            let all = self.job.commands.iter().enumerate();
            all.filter(|(_, it)| !it.words.is_empty() && !it.place.captured)
        };
        if let Some(frame) = failure.frame.as_ref().filter(|it| it.is_in_batch_script()) {
            let is_there = |(_, it): &(usize, &Command)| {
                let last = line_number(&self.job.script_text, it.span.end);
                (self.line_of(it)..=last).contains(&(frame.line as usize))
            };
            return commands().find(is_there).map(|(at, _)| at);
        }
        let message = &failure.lines[failure.message_start..];
        let signer = message.first().and_then(|line| Some(line.split_once(": ")?.0));
        let files =
            failure.lines.iter().filter_map(|it| it.strip_prefix("File \"")?.split('"').next());
        let names = files.chain(signer).map(|path| path.rsplit('/').next().unwrap_or(path));
        let names_it =
            |name: &str, command: &Command| command.words.iter().any(|it| it.basename() == name);
        // Of several runs of one program, the one whose arguments the message repeats.
        let echoes = |command: &Command| {
            let words = command.words.iter().filter(|it| it.text.len() > 2);
            words.filter(|word| message.iter().any(|line| line.contains(&word.text))).count()
        };
        names.into_iter().find_map(|name| {
            let naming = commands().filter(|(_, command)| names_it(name, command));
            naming.min_by_key(|(_, command)| std::cmp::Reverse(echoes(command))).map(|(at, _)| at)
        })
    }
}
