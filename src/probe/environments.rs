//! The user's venvs and conda environments, in the places where people and their tools keep them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use slurmdoc_index::read_text;

use super::Scene;
use super::modules::Modules;
use super::near::names_in;

/// Of one folder, only so many children are tried.
const MAX_CHILDREN: usize = 200;
const MAX_ENVIRONMENTS: usize = 100;
/// Where tools keep environments below the home, without being told to.
const TOOLS_FOLDERS: [&str; 7] = [
    ".conda/envs",
    ".mamba/envs",
    ".local/share/mamba/envs",
    ".local/share/virtualenvs",
    ".cache/pypoetry/virtualenvs",
    ".pyenv/versions",
    "micromamba/envs",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Venv,
    Conda,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Environment {
    pub prefix: PathBuf,
    pub kind: Kind,
}

impl Environment {
    pub fn at(prefix: &Path) -> Option<Environment> {
        let marks = [("pyvenv.cfg", Kind::Venv), ("conda-meta", Kind::Conda)];
        let (_, kind) = marks.into_iter().find(|(mark, _)| prefix.join(mark).exists())?;
        Some(Environment { prefix: prefix.components().collect(), kind })
    }

    pub fn bin(&self) -> PathBuf {
        self.prefix.join("bin")
    }

    pub fn name(&self) -> String {
        self.prefix.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// It holds conda itself, and so the packages that conda needs.
    pub fn is_base(&self) -> bool {
        self.hook().is_file()
    }

    /// What defines the shell function `conda`, in a base environment.
    pub fn hook(&self) -> PathBuf {
        self.prefix.join("etc/profile.d/conda.sh")
    }

    pub fn is(&self, other: &Environment) -> bool {
        self.prefix.canonicalize().ok() == other.prefix.canonicalize().ok()
    }

    /// The shell command that activates it in a script that has set nothing up.
    pub fn activation(&self, scene: &Scene) -> Option<Vec<String>> {
        let source = |owner: &Environment| {
            let script = Some(owner.bin().join("activate")).filter(|it| it.is_file())?;
            Some(vec!["source".to_owned(), scene.show_from_anywhere(&script)])
        };
        if self.kind == Kind::Venv {
            return source(self);
        }
        let mut words = conda_bases(scene).iter().find_map(source)?;
        words.push(self.argument_for("conda", scene));
        Some(words)
    }

    /// What `TOOL activate` takes: its name if that finds it, else its path.
    pub fn argument_for(&self, tool: &str, scene: &Scene) -> String {
        let name = if self.is_base() { "base".to_owned() } else { self.name() };
        // micromamba looks only below its own root.
        let is_mambas = self
            .prefix
            .parent()
            .and_then(Path::parent)
            .is_some_and(|root| root.ends_with("micromamba") || root.ends_with("mamba"));
        match conda_named(&name, scene) {
            Some(found) if found.is(self) && (tool != "micromamba" || is_mambas) => name,
            _ => scene.show_from_anywhere(&self.prefix),
        }
    }
}

/// Those nearest to the job come first.
pub(super) fn all(scene: &Scene) -> Vec<Environment> {
    let named = named_by_script(scene);
    let beside_named = named.iter().filter_map(|it| Some(it.parent()?.to_owned()));
    let places = project_places(scene).into_iter().chain(own_storage(scene));
    let mut prefixes: Vec<PathBuf> = Vec::new();
    for child in places.flat_map(|place| children(&place)) {
        let name = child.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.contains("env") && Environment::at(&child).is_none() {
            prefixes.extend(children(&child));
        } else if name == ".pixi" {
            prefixes.extend(children(&child.join("envs")));
        }
        prefixes.push(child);
    }
    let folders = beside_named.chain(tools_folders(scene)).chain(variable("WORKON_HOME", scene));
    prefixes.extend(folders.flat_map(|folder| children(&folder)));
    prefixes.extend(named.iter().cloned().chain(listed_by_conda(scene)));
    prefixes
        .extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|it| variable(it, scene)));
    prefixes.extend(conda_bases(scene).into_iter().map(|base| base.prefix));
    distinct(prefixes.into_iter()).take(MAX_ENVIRONMENTS).collect()
}

/// The conda environment that `conda activate NAME` finds.
pub(super) fn conda_named(name: &str, scene: &Scene) -> Option<Environment> {
    if name == "base" {
        return conda_bases(scene).into_iter().next();
    }
    let mut found =
        tools_folders(scene).into_iter().filter_map(|it| Environment::at(&it.join(name)));
    found.find(|it| it.kind == Kind::Conda)
}

/// The installations of conda: the script's own first, then the one of the user's shell.
pub(super) fn conda_bases(scene: &Scene) -> Vec<Environment> {
    let programs = variable("CONDA_EXE", scene).into_iter().chain(on_login_path("conda", scene));
    let loaded = Modules::of(scene).loaded_before(scene.job.commands.len());
    let of_modules = loaded.iter().flat_map(|it| it.folders("PATH")).map(|it| it.join("conda"));
    let programs = of_modules.chain(programs);
    let of_shell =
        programs.filter_map(|it| Some(it.canonicalize().ok()?.parent()?.parent()?.into()));
    let in_home = scene.home().into_iter().flat_map(children).filter(|child| {
        let name = child.file_name().unwrap_or_default().to_string_lossy();
        names_conda(&name)
    });
    let listed = listed_by_conda(scene);
    let above_listed = listed.iter().filter_map(|it| Some(it.parent()?.parent()?.to_owned()));
    let prefixes = named_by_script(scene).into_iter().chain(of_shell).chain(in_home);
    let prefixes = prefixes.chain(above_listed).chain(listed.iter().cloned());
    distinct(prefixes).filter(Environment::is_base).collect()
}

/// Such as `miniforge3` or `Anaconda3/2024.02`.
pub(super) fn names_conda(name: &str) -> bool {
    ["conda", "forge", "mamba"].iter().any(|part| name.to_lowercase().contains(part))
}

/// Where a program is on the `PATH` of the user's own shell, which a job inherits.
pub(super) fn on_login_path(program: &str, scene: &Scene) -> Option<PathBuf> {
    scene
        .inherited_folders("PATH")
        .into_iter()
        .map(|folder| folder.join(program))
        .find(|it| it.is_file())
}

/// Where a project's own environment may lie: also beside a program that is run from elsewhere.
pub(super) fn project_places(scene: &Scene) -> Vec<PathBuf> {
    let mut places = scene.project_folders();
    for command in &scene.job.commands {
        let programs = command.words.iter().filter(|it| it.text.ends_with(".py"));
        for file in programs.filter_map(|it| scene.locate(&it.text, command)?.canonicalize().ok()) {
            let folder = file.parent().filter(|folder| !places.iter().any(|it| it == folder));
            places.extend(folder.map(Path::to_owned));
        }
    }
    places
}

/// The home, and the larger folders that many sites give each user.
pub(super) fn own_storage(scene: &Scene) -> impl Iterator<Item = PathBuf> {
    [scene.home().map(Path::to_owned), variable("SCRATCH", scene), variable("WORK", scene)]
        .into_iter()
        .flatten()
}

pub(super) fn is_writable(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

fn variable(name: &str, scene: &Scene) -> Option<PathBuf> {
    scene.inherited_folders(name).into_iter().next()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut names = names_in(folder);
    // A crowded folder is mostly logs and data.
    names.sort_by_key(|name| (!name.contains("env"), name.contains('.')));
    names.into_iter().take(MAX_CHILDREN).map(|name| folder.join(name)).collect()
}

fn distinct(prefixes: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = Environment> {
    let mut seen = HashSet::new();
    let found = prefixes.filter_map(|prefix| Environment::at(&prefix));
    found.filter(move |it| seen.insert(it.prefix.canonicalize().ok()))
}

/// The prefixes of those that the script activates, or runs a program of.
pub(super) fn used_by_script(scene: &Scene) -> Vec<PathBuf> {
    let by_name = scene.job.commands.iter().filter_map(|command| {
        let mut words = command.words.iter().skip_while(|it| it.basename() != "activate");
        Some(conda_named(&words.nth(1)?.text, scene)?.prefix)
    });
    let is_used = |prefix: &PathBuf| Environment::at(prefix).is_some_and(|it| !it.is_base());
    named_by_script(scene).into_iter().filter(is_used).chain(by_name).collect()
}

/// What the script's words may mean as environments, whether or not they exist.
fn named_by_script(scene: &Scene) -> Vec<PathBuf> {
    let mut prefixes = Vec::new();
    for command in &scene.job.commands {
        let is_activation = command.words.iter().any(|it| it.basename() == "activate");
        for word in command.words.iter().filter(|it| it.text.contains('/')) {
            let marks = ["/bin/activate", "/bin/python", "/bin/conda", "/etc/profile.d/"];
            let marked = marks.iter().find_map(|mark| Some(word.text.split_once(mark)?.0));
            let prefix = marked.or(is_activation.then_some(&word.text));
            let prefix = prefix.filter(|it| !["", "/usr", "/usr/local"].contains(it));
            prefixes.extend(prefix.and_then(|it| scene.locate(it, command)));
        }
    }
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

fn listed_by_conda(scene: &Scene) -> Vec<PathBuf> {
    let list = scene.home().and_then(|home| read_text(&home.join(".conda/environments.txt")).ok());
    list.unwrap_or_default().lines().take(MAX_CHILDREN).map(PathBuf::from).collect()
}

/// Folders whose children are environments, in the order in which conda tries a name.
fn tools_folders(scene: &Scene) -> Vec<PathBuf> {
    let home = scene.home();
    let assigned = scene.job.commands.iter().flat_map(|command| {
        let assigns = command.assigns.iter();
        assigns.filter_map(|(name, value)| match name.as_str() {
            "CONDA_ENVS_PATH" | "CONDA_ENVS_DIRS" => scene.locate(value, command),
            "MAMBA_ROOT_PREFIX" => Some(scene.locate(value, command)?.join("envs")),
            _ => None,
        })
    });
    let settings = [home.map(|home| home.join(".condarc")), variable("CONDARC", scene)];
    let roots: Vec<PathBuf> = conda_bases(scene).into_iter().map(|base| base.prefix).collect();
    let settings = settings.into_iter().flatten().chain(roots.iter().map(|it| it.join(".condarc")));
    let configured: Vec<PathBuf> = settings.flat_map(|file| envs_dirs(&file, scene)).collect();
    let roots = roots.into_iter();
    assigned
        .chain(
            ["CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"]
                .into_iter()
                .flat_map(|it| scene.inherited_folders(it)),
        )
        .chain(configured)
        .chain(roots.chain(variable("MAMBA_ROOT_PREFIX", scene)).map(|root| root.join("envs")))
        .chain(TOOLS_FOLDERS.iter().filter_map(|folder| Some(home?.join(folder))))
        .collect()
}

fn envs_dirs(condarc: &Path, scene: &Scene) -> Vec<PathBuf> {
    #[derive(Default, serde::Deserialize)]
    struct Settings {
        envs_dirs: Vec<String>,
    }
    let settings: Option<Settings> =
        read_text(condarc).ok().and_then(|text| yaml_serde::from_str(&text).ok());
    let expanded = settings.unwrap_or_default().envs_dirs.into_iter().map(|folder| {
        scene.job.place.variables.iter().fold(folder, |folder, (name, value)| {
            folder.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        })
    });
    expanded.filter_map(|it| scene.locate(&it, &Default::default())).collect()
}
