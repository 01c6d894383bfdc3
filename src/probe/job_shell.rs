//! What the job's shell has set up by the time of a command: its search paths, its modules and its
//! environment. The script is followed, never run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use slurmdoc_index::read_text;

use super::Scene;
use super::environments::{self, Environment, Kind};
use super::modules::{Changes, Module, Modules, Plan, is_module_command};
use crate::script::{Command, Script};

/// The variables that list folders in which programs and packages are looked for.
const LISTS: [&str; 6] =
    ["PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"];
/// A file that the script sources may source one more.
const MAX_DEPTH: usize = 2;
/// Commands that can neither install a package nor put a file where it could be imported.
const INERT: &str = ": [ cd date df echo env eval exit export false free hostname ls lscpu \
    mkdir ml module nproc nvidia-smi printenv printf pwd scontrol set shift sleep test trap \
    true ulimit umask unset wait which";

#[derive(Clone)]
pub(super) struct JobShell {
    lists: BTreeMap<&'static str, Vec<PathBuf>>,
    /// The text last assigned to each variable.
    assigned: BTreeMap<String, String>,
    pub activation: Option<Activation>,
    pub modules: Vec<LoadedModule>,
    /// False once something ran, or may have, whose effect cannot be told.
    pub is_sure: bool,
    /// False while an environment or module that could not be read may stand first on `PATH`.
    pub is_path_known: bool,
}

#[derive(Clone)]
pub(super) struct Activation {
    pub wanted: Wanted,
    /// `None` if there is no such environment, or its name is computed.
    pub environment: Option<Environment>,
    /// `conda`, `mamba` or `micromamba`, if one of them was asked.
    pub tool: Option<String>,
    /// `None` in a file that the script sources.
    pub command: Option<Command>,
}

#[derive(Clone)]
pub(super) enum Wanted {
    Name(String),
    Prefix(PathBuf),
    Computed,
}

#[derive(Clone)]
pub(super) struct LoadedModule {
    pub module: Rc<Module>,
    /// `None` if the job inherits it.
    pub command: Option<Command>,
}

/// A module that the script could load, and the shell that it would then have.
pub(super) struct ModuleOffer {
    pub plan: Plan,
    pub changes: Option<Changes>,
    pub shell: JobShell,
}

impl Activation {
    pub fn by(command: &Command, scene: &Scene) -> Option<Activation> {
        let words = command.words.iter().map(|it| it.text.as_str());
        let words: Vec<&str> = words.filter(|it| !it.starts_with('-')).collect();
        let prefix = |path| scene.locate(path, command).map_or(Wanted::Computed, Wanted::Prefix);
        let for_conda = |arguments: &[&str]| match arguments.first().copied().unwrap_or("base") {
            path if path.contains(['/', '$', '`']) => {
                scene.locate(path, command).map_or(Wanted::Computed, Wanted::Prefix)
            }
            name => Wanted::Name(name.to_owned()),
        };
        let program = command.words.first()?.basename();
        let (wanted, tool) = match (program, words.get(1..)?) {
            ("conda" | "mamba" | "micromamba", ["activate", rest @ ..]) => {
                (for_conda(rest), Some(program.to_owned()))
            }
            ("source" | ".", ["activate", rest @ ..]) => (for_conda(rest), None),
            ("source" | ".", [script, rest @ ..]) => match script.strip_suffix("bin/activate")? {
                _ if !rest.is_empty() => (for_conda(rest), None),
                "" => (prefix("."), None),
                path => (prefix(path), None),
            },
            ("workon" | "pyenv", _) => (Wanted::Computed, None),
            _ => return None,
        };
        let environment = match &wanted {
            Wanted::Name(name) => environments::conda_named(name, scene),
            Wanted::Prefix(prefix) if tool.is_some() => {
                Environment::at(prefix).filter(|it| it.kind == Kind::Conda)
            }
            Wanted::Prefix(prefix) if command.words.len() > 2 => Environment::at(prefix),
            Wanted::Prefix(prefix) => {
                Environment::at(prefix).filter(|it| it.bin().join("activate").exists())
            }
            Wanted::Computed => None,
        };
        Some(Activation { wanted, environment, tool, command: Some(command.clone()) })
    }
}

impl JobShell {
    /// Each of the script's commands, with the shell that it runs in.
    pub fn trace(scene: &Scene) -> Vec<(&Command, JobShell)> {
        let modules = Modules::of(scene);
        let mut shell = JobShell::at_login(scene);
        let inherited = modules.loaded_before(0).into_iter();
        shell.modules = inherited.map(|module| LoadedModule { module, command: None }).collect();
        let mut steps = Vec::new();
        for (at, command) in scene.job.commands.iter().enumerate() {
            if command.place.captured {
                continue;
            }
            let mut own = shell.clone();
            own.assign(command, scene);
            steps.push((command, own));
            if is_module_command(command) {
                shell.have_loaded(modules.loaded_before(at + 1), command);
            }
            shell.follow(command, scene, 0);
        }
        steps
    }

    /// The shell of the scene's command. If that is not known, of the script's last.
    pub fn at_command(scene: &Scene) -> JobShell {
        let start = scene.command_start().unwrap_or(usize::MAX);
        let earlier = JobShell::trace(scene).into_iter().rfind(|(it, _)| it.span.start <= start);
        earlier.map_or_else(|| JobShell::at_login(scene), |(_, shell)| shell)
    }

    /// [`Self::which`] for the scene's command.
    pub fn find(&self, word: &str, scene: &Scene) -> Option<PathBuf> {
        let at_start = Command { directory: Some(String::new()), ..Command::default() };
        self.which(word, scene.command().unwrap_or(&at_start), scene)
    }

    /// A job inherits the variables of the shell that submits it.
    pub fn at_login(scene: &Scene) -> JobShell {
        JobShell {
            lists: LISTS.map(|name| (name, scene.inherited_folders(name))).into(),
            assigned: BTreeMap::new(),
            activation: None,
            modules: Vec::new(),
            is_sure: true,
            is_path_known: true,
        }
    }

    pub fn list(&self, name: &str) -> &[PathBuf] {
        self.lists.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_set(&self, name: &str, scene: &Scene) -> bool {
        let inherited = || scene.inherited(name);
        self.assigned.get(name).cloned().or_else(inherited).is_some_and(|it| !it.is_empty())
    }

    /// The file that a command's first word means.
    pub fn which(&self, word: &str, command: &Command, scene: &Scene) -> Option<PathBuf> {
        if word.contains('/') {
            return scene.locate(word, command).filter(|it| it.is_file());
        }
        self.list("PATH").iter().map(|folder| folder.join(word)).find(|it| it.is_file())
    }

    /// The module that put this file's folder on `PATH`.
    pub fn module_of(&self, file: &Path) -> Option<&LoadedModule> {
        let adds = |it: &&LoadedModule| it.module.folders("PATH").any(|it| file.starts_with(it));
        self.modules.iter().rfind(adds)
    }

    /// The script's modules, if one of them supplies one of these files.
    pub fn modules_for(&self, files: &[PathBuf]) -> Vec<String> {
        let is_needed = files.iter().any(|it| self.module_of(it).is_some());
        let written = self.modules.iter().filter(|it| is_needed && it.command.is_some());
        written.map(|it| it.module.name.clone()).collect()
    }

    /// The ways to have a module that `supplies` accepts loaded for `command`, and lose none. Other
    /// versions of those that the script loads rule out the rest.
    pub fn module_offers(
        &self,
        command: &Command,
        scene: &Scene,
        supplies: impl Fn(&Module) -> bool,
    ) -> Vec<ModuleOffer> {
        let scene = scene.at_command(Some(command.span.start));
        let modules = Modules::of(&scene);
        let is_loaded =
            |it: &Module| self.modules.iter().any(|own| own.module.short_name() == it.short_name());
        let plans =
            modules.plans(supplies, is_loaded).into_iter().filter(|it| it.displaces.is_empty());
        let offer = |plan| {
            let (mut changed, mut shell) = (modules.clone(), self.clone());
            changed.adopt(&plan);
            shell.have_loaded(changed.loaded_before(scene.command_index()? + 1), command);
            Some(ModuleOffer { plan, changes: changed.changes(), shell })
        };
        plans.filter_map(offer).collect()
    }

    fn have_loaded(&mut self, now: Vec<Rc<Module>>, command: &Command) {
        let is_gone = |old: &mut LoadedModule| !now.iter().any(|it| it.name == old.module.name);
        for gone in self.modules.extract_if(.., is_gone) {
            for (name, list) in &mut self.lists {
                list.retain(|folder| !gone.module.folders(name).any(|it| it == folder));
            }
        }
        for module in now {
            if !self.modules.iter().any(|it| it.module.name == module.name) {
                for (name, list) in &mut self.lists {
                    list.splice(0..0, module.folders(name).map(Path::to_owned));
                }
                self.modules.push(LoadedModule { module, command: Some(command.clone()) });
            }
        }
    }

    fn follow(&mut self, command: &Command, scene: &Scene, depth: usize) {
        let words: Vec<&str> = command.words.iter().map(|it| it.text.as_str()).collect();
        let in_script = (depth == 0).then(|| command.clone());
        if let Some(activation) = Activation::by(command, scene) {
            self.is_sure &= !command.place.conditional;
            return self.activate(Activation { command: in_script, ..activation });
        }
        match words[..] {
            [] => self.assign(command, scene),
            ["deactivate"] | [_, "deactivate"] => self.deactivate(),
            ["source" | ".", file, ..] if file.contains("/etc/profile.d/") => {}
            ["eval", code] if code.contains("hook") => {}
            ["source" | ".", file, ..] => {
                self.is_sure &= self.source(file, command, scene, depth).is_some();
            }
            ["module" | "ml", ..] => self.doubt_unread_modules(&words),
            ["unset", ..] => self
                .lists
                .iter_mut()
                .filter(|(name, _)| words.contains(name))
                .for_each(|(_, list)| list.clear()),
            ["eval" | "spack" | "alias", ..] => self.is_sure = false,
            _ => {}
        }
    }

    fn source(&mut self, file: &str, command: &Command, scene: &Scene, depth: usize) -> Option<()> {
        let text = read_text(&scene.locate(file, command)?).ok().filter(|_| depth < MAX_DEPTH)?;
        let mut variables = scene.job.place.variables.clone();
        variables.extend(self.assigned.clone());
        for mut inner in Script::parse(file, text).commands(variables) {
            let below = command.directory.as_deref().zip(inner.directory.as_deref());
            inner.directory = below.map(|(a, b)| Path::new(a).join(b).to_string_lossy().into());
            match inner.words.first().map(|it| it.text.as_str()) {
                // ~/.bashrc often stops early in a shell that is not interactive.
                Some("return") => return None,
                _ if inner.place.captured => {}
                _ => self.follow(&inner, scene, depth + 1),
            }
        }
        Some(())
    }

    /// A module that could not be read may bring any package. Unless an environment is active, or
    /// its name suggests otherwise, it may bring another interpreter too.
    fn doubt_unread_modules(&mut self, words: &[&str]) {
        let names = match words {
            [_, "load" | "add", names @ ..] | ["ml", names @ ..] => names,
            [_, "restore", ..] => &words[1..],
            _ => &[],
        };
        let is_read = |name: &str| self.modules.iter().any(|it| it.module.name.starts_with(name));
        for name in
            names.iter().filter(|it| !(it.starts_with('-') || **it == "purge" || is_read(it)))
        {
            let is_python = ["python", "conda"].iter().any(|it| name.to_lowercase().contains(it));
            self.is_path_known &= self.activation.is_some() && !is_python;
            self.is_sure = false;
        }
    }

    fn activate(&mut self, activation: Activation) {
        self.is_path_known = activation.environment.is_some();
        self.is_sure &= self.is_path_known;
        if let Some(environment) = &activation.environment {
            self.deactivate();
            self.lists.entry("PATH").or_default().insert(0, environment.bin());
        }
        self.activation = Some(activation);
    }

    fn deactivate(&mut self) {
        if let Some(bin) = self.activation.take().and_then(|it| Some(it.environment?.bin())) {
            self.lists.entry("PATH").or_default().retain(|it| *it != bin);
        }
    }

    fn assign(&mut self, command: &Command, scene: &Scene) {
        for (name, value) in &command.assigns {
            let earlier = self.assigned.insert(name.clone(), value.clone());
            let Some(list) = self.lists.get_mut(name.as_str()) else { continue };
            let own = format!("${name}");
            // The script's reader has put the earlier text in place of the variable.
            let earlier = earlier.or_else(|| scene.job.place.variables.get(name).cloned());
            let earlier = earlier.filter(|it| !it.is_empty());
            let mut value = earlier.map_or(value.clone(), |it| value.replace(&it, &own));
            for form in ["${X:+:$X}", "${X:+:${X}}", "${X:+$X:}", "${X:-}", "${X}"] {
                value = value.replace(&form.replace('X', name), &format!(":{own}:"));
            }
            let value = value.replace("$(pwd)", ".").replace("`pwd`", ".");
            let mut new = Vec::new();
            for part in value.split(':').filter(|it| !it.is_empty()) {
                match scene.locate(part, command) {
                    _ if part == own => new.extend(list.iter().cloned()),
                    Some(folder) => new.push(folder),
                    None => self.is_sure = false,
                }
            }
            *list = new;
            self.is_sure &= !command.place.conditional;
        }
    }
}

pub(super) fn installs_nothing(command: &Command) -> bool {
    let words: Vec<&str> = command.without_launchers().iter().map(|it| it.basename()).collect();
    !command.outputs.iter().any(|it| it.ends_with(".py"))
        && match words[..] {
            [] | ["deactivate"] | [_, "--version" | "-V"] => true,
            [_, "activate" | "deactivate" | "info" | "list" | "shell" | "shell.bash", ..] => true,
            // A file of settings is followed, but may also build what it then activates.
            ["source" | ".", file, ..] => [".bashrc", "conda.sh", "mamba.sh"].contains(&file),
            [first, ..] => INERT.split(' ').any(|it| it == first),
        }
}
