//! The R that the job ran, its libraries, and the user's others that have a package.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slurmdoc_index::read_text;

use super::environments::Environment;
use super::job_shell::JobShell;
use super::modules::{Changes, Module};
use super::near::{self, names_in};
use super::{Scene, Seen, environments};
use crate::script::Command;

const MAX_SHOWN: usize = 3;
const MAX_FOLDERS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    package: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct R {
    /// Major and minor.
    version: Option<String>,
    line: Option<usize>,
    /// It and the program's other packages that are lacking.
    missing: Vec<String>,
    /// The job's libraries have it now.
    present: bool,
    /// An installed package whose name differs only in case.
    meant: Option<String>,
    /// The libraries that have it, built for this R, and that the job does not use.
    libraries: Vec<String>,
    /// The modules that have it, and the changes that load the only one.
    suppliers: Vec<String>,
    changes: Option<Changes>,
    /// The job's Rscript, the modules that it needs, and the library to install into.
    rscript: Option<String>,
    modules: Vec<String>,
    library: Option<String>,
    library_exists: bool,
}

struct Installation {
    rscript: PathBuf,
    home: PathBuf,
    version: String,
    platform: String,
}

/// An installed package.
struct Description {
    version: String,
    /// The major and minor version of the R that built it, and its platform if it has compiled code.
    built_by: String,
    platform: String,
}

impl Description {
    fn of(package: &str, library: &Path) -> Option<Description> {
        let text = read_text(&library.join(package).join("DESCRIPTION")).ok()?;
        let field = |name: &str| text.lines().find_map(|it| Some(it.strip_prefix(name)?.trim()));
        let mut built = field("Built: R")?.split("; ");
        let built_by = built.next()?.rsplit_once('.')?.0.to_owned();
        Some(Description {
            version: field("Version:")?.into(),
            built_by,
            platform: built.next()?.into(),
        })
    }
}

impl Installation {
    fn of(program: &Path) -> Option<Installation> {
        let real = program.canonicalize().ok()?;
        let prefix = real.parent()?.parent()?;
        ["lib/R", "lib64/R", ""].iter().map(|it| prefix.join(it)).find_map(|home| {
            let Description { built_by, platform, .. } =
                Description::of("stats", &home.join("library"))?;
            Some(Installation {
                rscript: program.with_file_name("Rscript"),
                home,
                version: built_by,
                platform,
            })
        })
    }

    /// Those that the user may add to, in R's order, whether or not they exist.
    fn personal_libraries(&self, shell: &JobShell, scene: &Scene) -> Vec<PathBuf> {
        let places = scene.directory().into_iter().chain(scene.home().map(Path::to_owned));
        let settings = places
            .into_iter()
            .find_map(|it| read_text(&it.join(".Renviron")).ok())
            .unwrap_or_default();
        let listed = |name: &str| -> Vec<PathBuf> {
            let set = settings
                .lines()
                .rev()
                .find_map(|it| it.strip_prefix(name)?.trim().strip_prefix('='));
            let Some(value) = set else { return shell.list(name).to_vec() };
            let value = value.trim_matches([' ', '"', '\'']).replace("${HOME}", "~");
            value.split(':').filter_map(|it| scene.locate(it, &Command::default())).collect()
        };
        let mut user = listed("R_LIBS_USER");
        if user.is_empty() {
            user.extend(scene.home().map(|it| it.join("R/%p-library/%v")));
        }
        let filled = |it: PathBuf| {
            it.to_string_lossy().replace("%p", &self.platform).replace("%v", &self.version).into()
        };
        listed("R_LIBS").into_iter().chain(user).map(filled).collect()
    }

    fn shared_libraries(&self, shell: &JobShell) -> Vec<PathBuf> {
        let local = self
            .home
            .strip_prefix("/usr")
            .map(|it| Path::new("/usr/local").join(it).join("site-library"));
        let own = ["site-library", "library"].map(|it| self.home.join(it));
        shell.list("R_LIBS_SITE").iter().cloned().chain(local).chain(own).collect()
    }
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<R>> {
    let package = &query.package;
    package.chars().all(is_in_name).then_some(())?;
    let (command, shell) = invocation(package, scene)?;
    let word = command.map_or("Rscript", |it| &it.without_launchers()[0].text);
    let program = shell
        .which(word, command.unwrap_or(&Command::default()), scene)
        .filter(|_| shell.is_path_known)?;
    let r = Installation::of(&program)?;
    let personal = r.personal_libraries(&shell, scene);
    let used: Vec<PathBuf> = personal.iter().cloned().chain(r.shared_libraries(&shell)).collect();
    let has = |package: &str| used.iter().any(|it| it.join(package).join("DESCRIPTION").exists());
    let mut facts = R {
        version: Some(r.version.clone()),
        line: command.map(|it| scene.line_of(it)),
        present: has(package),
        ..R::default()
    };
    let state =
        if facts.present { format!("have {package} now") } else { format!("have no {package}") };
    let place = command.map_or("your shell".to_owned(), |it| scene.place_of(Some(it)));
    let mut observations = vec![format!("{place} runs R {}, whose libraries {state}", r.version)];

    let source = command.and_then(|it| source_of(it, scene)).unwrap_or_default();
    let others =
        attached(&source).filter(|it| it != package && !has(it) && !source.contains(".libPaths"));
    for name in std::iter::once(package.as_str()).chain(others) {
        if !facts.missing.iter().any(|it| it == name) {
            facts.missing.push(name.to_owned());
        }
    }
    let mut installed = used.iter().flat_map(|it| names_in(it));
    facts.meant = installed.find(|it| near::slip(package, it) == Some(near::Slip::Case));
    let elsewhere = other_libraries(scene).into_iter().filter(|it| !used.contains(it));
    for (library, found) in elsewhere
        .filter_map(|it| Some((it.clone(), Description::of(package, &it)?)))
        .take(MAX_SHOWN)
    {
        let lacks = facts.missing.iter().find(|it| !library.join(it).exists());
        let flaw = match lacks {
            _ if found.built_by != r.version => format!(", built for R {}", found.built_by),
            Some(other) => format!(", but no {other}"),
            None => String::new(),
        };
        observations.push(format!(
            "{} has {package} {}{flaw}",
            scene.show(&library),
            found.version
        ));
        facts.libraries.extend(flaw.is_empty().then(|| scene.show_from_anywhere(&library)));
    }
    if let Some(command) = command.filter(|_| facts.libraries.is_empty() && !facts.present) {
        let offers =
            shell.module_offers(command, scene, |it| supplies(it, &facts.missing, &shell, scene));
        facts.suppliers = offers.iter().map(|it| it.plan.module.name.clone()).collect();
        observations.extend(
            facts.suppliers.iter().take(MAX_SHOWN).map(|it| format!("the module {it} has it")),
        );
        facts.changes =
            offers.first().filter(|_| offers.len() == 1).and_then(|it| it.changes.clone());
    }
    let library = personal.iter().find(|it| environments::is_writable(it)).or(personal.last());
    facts.library = library.map(|it| scene.show(it));
    facts.library_exists = library.is_some_and(|it| it.is_dir());
    facts.modules = shell.modules_for(&[program]);
    let is_at_hand = !facts.modules.is_empty()
        || environments::on_login_path("Rscript", scene).as_ref() == Some(&r.rscript);
    facts.rscript = Some(if is_at_hand { "Rscript".to_owned() } else { scene.show(&r.rscript) });
    Some(Seen { facts, observations })
}

/// Whether the module adds a library that has all the packages, or is an R whose libraries do.
fn supplies(module: &Module, packages: &[String], shell: &JobShell, scene: &Scene) -> bool {
    // A site has too many modulefiles to read them all, so their names decide which to read.
    let name = module.short_name().to_lowercase();
    let is_about_r = name == "r"
        || ["r-", "bioconductor", &packages[0].to_lowercase()]
            .iter()
            .any(|it| name.starts_with(it));
    is_about_r && {
        let added = ["R_LIBS", "R_LIBS_SITE"].into_iter().flat_map(|it| module.folders(it));
        let mut libraries: Vec<PathBuf> = added.map(Path::to_owned).collect();
        if let Some(r) = module.folders("PATH").find_map(|it| Installation::of(&it.join("Rscript")))
        {
            libraries.extend(
                r.personal_libraries(shell, scene).into_iter().chain([r.home.join("library")]),
            );
            libraries.retain(|it| {
                Description::of(&packages[0], it).is_none_or(|it| it.built_by == r.version)
            });
        }
        packages.iter().all(|name| libraries.iter().any(|it| it.join(name).is_dir()))
    }
}

/// The command that ran R, with its shell. Without a script, the user's own shell stands in.
fn invocation<'a>(package: &str, scene: &'a Scene) -> Option<(Option<&'a Command>, JobShell)> {
    if scene.job.commands.is_empty() {
        return Some((None, JobShell::at_login(scene)));
    }
    let mut runs = JobShell::trace(scene);
    runs.retain(|(it, _)| {
        it.without_launchers().first().is_some_and(|it| ["R", "Rscript"].contains(&it.basename()))
    });
    runs.sort_by_key(|(it, _)| !source_of(it, scene).is_some_and(|it| it.contains(package)));
    runs.into_iter().next().map(|(command, shell)| (Some(command), shell))
}

fn source_of(command: &Command, scene: &Scene) -> Option<String> {
    let file = command.words.iter().find(|it| it.text.to_lowercase().ends_with(".r"))?;
    read_text(&scene.locate(file.text.trim_start_matches("--file="), command)?).ok()
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '.'
}

/// The packages that the source always attaches.
fn attached(source: &str) -> impl Iterator<Item = &str> {
    let lines =
        source.lines().filter(|it| it.starts_with("library(") || it.starts_with("suppress"));
    let calls =
        lines.filter_map(|it| it.split('#').next()).flat_map(|it| it.split("library(").skip(1));
    let names = calls.filter_map(|it| Some(it.split_once(')')?.0.trim_matches(['"', '\'', ' '])));
    names.filter(|it| !it.is_empty() && it.chars().all(is_in_name))
}

/// Folders that are named like a library of R's, and those up to three below them.
fn other_libraries(scene: &Scene) -> Vec<PathBuf> {
    let is_telling = |name: &String| {
        let letters: String =
            name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        ["r", "renv", "packrat", "lib", "libs", "library", "packages"].contains(&&*letters)
            || ["rlib", "rpack", "rpkg"].iter().any(|it| letters.contains(it))
    };
    let local = scene.home().into_iter().flat_map(|it| [it.join(".local"), it.join(".local/lib")]);
    let places =
        scene.project_folders().into_iter().chain(environments::own_storage(scene)).chain(local);
    let tops = places.flat_map(|place| {
        names_in(&place).into_iter().filter(is_telling).map(move |it| place.join(it))
    });
    let is_open = |it: &walkdir::DirEntry| {
        it.path().is_dir()
            && !it.path().join("DESCRIPTION").exists()
            && Environment::at(it.path()).is_none()
    };
    let walks = tops.flat_map(|it| {
        walkdir::WalkDir::new(it).max_depth(4).into_iter().filter_entry(is_open).take(MAX_FOLDERS)
    });
    let mut folders: Vec<PathBuf> = walks.flatten().map(walkdir::DirEntry::into_path).collect();
    folders.sort();
    folders.dedup();
    folders
}
