//! The `executable` probe: where a program is that the job did not find, or what it is a typo of.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::job_shell::JobShell;
use super::modules::{Changes, Module, Modules, Plan, is_module_command};
use super::near::{self, Slip, names_in};
use super::supplier::{Place, Supplier, own_folders};
use super::{Scene, Seen, environments, listed};
use crate::script::{BUILT_INS, Command};

/// Each node has its own.
const SYSTEM_FOLDERS: [&str; 5] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"];
const MAX_LATER_PROGRAMS: usize = 8;
const BELOW_A_PREFIX: [&str; 7] =
    ["", "bin", "build", "build/bin", "install/bin", "scripts", ".cargo/bin"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    name: String,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Executable {
    name: String,
    /// Of the command that failed.
    line: Option<usize>,
    /// Of every command that runs it.
    lines: Vec<usize>,
    here: Option<Here>,
    on_path: Option<String>,
    lost: Option<LostPath>,
    places: Vec<Place>,
    place: Option<Place>,
    changes: Option<Changes>,
    /// What those changes load for the script's later programs.
    also: Vec<String>,
    /// The environment that the script has activated.
    environment: Option<String>,
    near: Vec<String>,
    meant: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Here {
    path: String,
    is_executable: bool,
}

/// An assignment to `PATH` that drops what it held.
#[derive(Debug, Serialize, JsonSchema)]
struct LostPath {
    line: usize,
    /// The script takes `PATH` for a variable of its own.
    is_data: bool,
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Executable>> {
    let name = query.name.as_str();
    if name.is_empty() || name.contains(['/', ' ']) {
        return None;
    }
    let scene = &scene.running(name);
    if scene.container().is_some_and(|runtime| runtime != name) {
        return None;
    }
    let shell = JobShell::at_command(scene);
    let runs = scene.job.commands.iter().filter(|it| it.program().as_deref() == Some(name));
    let active = shell.activation.as_ref().and_then(|it| it.environment.as_ref());
    let mut facts = Executable {
        name: name.to_owned(),
        line: scene.command().map(|it| scene.line_of(it)),
        lines: runs.map(|it| scene.line_of(it)).collect(),
        environment: active.map(|it| scene.show_from_anywhere(&it.prefix)),
        ..Executable::default()
    };
    let at_login = scene.inherited_folders("PATH").into_iter().find(|it| has_program(it, name));
    let observations = if let Some(file) = program_in(scene.directory(), name) {
        facts.here = Some(Here { path: scene.show(&file), is_executable: is_executable(&file) });
        vec![format!("{name} is in the folder in which the command ran")]
    } else if let Some((lost, folder)) = lost_path(scene).zip(at_login.as_ref()) {
        let (script, line) = (&scene.job.script_name, facts.lost.insert(lost).line);
        vec![format!("{script}:{line} sets PATH, and drops {}", scene.show_from_anywhere(folder))]
    } else {
        facts.search(at_login, &shell, scene)
    };
    Some(Seen { facts, observations })
}

impl Executable {
    /// `at_login` is where the user's own shell finds the program. Returns the observations.
    fn search(
        &mut self,
        at_login: Option<PathBuf>,
        shell: &JobShell,
        scene: &Scene,
    ) -> Vec<String> {
        let name = &self.name.clone();
        let mut modules = Modules::of(scene);
        let suppliers =
            suppliers(name, at_login.as_ref().filter(|it| !is_system(it)), &modules, scene);
        // The user's own PATH may have been another when the job was submitted.
        let is_conclusive = |folder: &&PathBuf| match is_system(folder) {
            true => suppliers.is_empty(),
            false => at_login.as_ref() != Some(folder),
        };
        let on_path = shell.list("PATH").iter().find(|it| has_program(it, name));
        if let Some(folder) = on_path.filter(is_conclusive) {
            let file = self.on_path.insert(scene.show_from_anywhere(&folder.join(name)));
            return vec![format!("{file} exists here now")];
        }

        let mut observations = Supplier::describe(name, &suppliers, scene);
        self.places = suppliers.iter().map(|it| it.place(scene)).collect();
        self.place = Supplier::plain(&suppliers).map(|it| it.place(scene));
        if let Some(Supplier::Module(plan)) = Supplier::plain(&suppliers) {
            modules.adopt(plan);
            for (program, plan) in supply_later_programs(&mut modules, scene) {
                observations
                    .push(format!("{program} is missing too, and is in {}", plan.module.name));
                self.also.extend(plan.chain);
            }
            self.changes = modules.changes();
        }
        // Beside many Pythons, the `python3` on the path is as likely as any.
        if suppliers.len() != 1 {
            self.near = like_names(name, shell.list("PATH"));
        }
        match &self.near[..] {
            [] => {}
            [near]
                if suppliers.is_empty()
                    && is_plain_slip(name, near)
                    && modules.caveat().is_none() =>
            {
                observations =
                    vec![format!("{near} is a command of the job, and {name} was found nowhere")];
                self.meant = Some(near.clone());
            }
            near => observations.push(format!("the job does have {}", listed(near))),
        }
        observations.extend(modules.caveat());
        observations
    }
}

/// A job that stops at its first missing program does not show that others lack their modules too.
fn supply_later_programs(modules: &mut Modules, scene: &Scene) -> Vec<(String, Plan)> {
    let Some(failed) = scene.command_index() else { return Vec::new() };
    let start = scene.job.commands[failed].span.end;
    let mut supplied = Vec::new();
    let later = JobShell::trace(scene).into_iter().filter(|(it, _)| it.span.start >= start);
    let later = later.take_while(|(it, shell)| shell.is_sure && !is_module_command(it));
    let lacking = later.filter_map(|(command, shell)| {
        command.external_program().filter(|it| shell.which(it, command, scene).is_none())
    });
    for name in lacking.take(MAX_LATER_PROGRAMS) {
        let is_function = [format!("{name}()"), format!("{name} ()"), format!("function {name}")];
        if is_function.iter().any(|it| scene.job.script_text.contains(it))
            || modules.loaded_before(failed).iter().any(|it| it.has_program(&name))
        {
            continue;
        }
        if let [plan] = &modules.plans(|it| it.has_program(&name), |it| is_namesake(it, &name))[..]
            && plan.is_harmless()
        {
            modules.adopt(plan);
            supplied.push((name, plan.clone()));
        }
    }
    supplied
}

fn is_namesake(module: &Module, program: &str) -> bool {
    module.short_name().eq_ignore_ascii_case(program)
}

fn is_system(folder: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|it| folder == Path::new(it))
}

fn has_program(folder: &Path, name: &str) -> bool {
    is_executable(&folder.join(name))
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// A file of that name, unless it is data.
fn program_in(folder: Option<PathBuf>, name: &str) -> Option<PathBuf> {
    let file = Some(folder?.join(name)).filter(|it| it.is_file())?;
    let mut start = [0; 4];
    std::io::Read::read_exact(&mut std::fs::File::open(&file).ok()?, &mut start).ok()?;
    let is_program = start.starts_with(b"#!") || start == object::elf::ELFMAG;
    (is_program || is_executable(&file)).then_some(file)
}

fn lost_path(scene: &Scene) -> Option<LostPath> {
    let mentions = |it: &Command| {
        let text = &scene.job.script_text[it.span.clone()];
        text.contains("$PATH") || text.contains("${PATH")
    };
    let sets = |it: &&Command| it.words.is_empty() && it.assigns.iter().any(|it| it.0 == "PATH");
    let commands = &scene.job.commands;
    let culprit =
        commands[..scene.command_index()?].iter().filter(sets).find(|it| !mentions(it))?;
    let is_data = commands.iter().filter(sets).count() == 1 && commands.iter().any(mentions);
    Some(LostPath { line: scene.line_of(culprit), is_data })
}

/// What the user's own shell runs under that name rules out the rest.
fn suppliers(
    name: &str,
    at_login: Option<&PathBuf>,
    modules: &Modules,
    scene: &Scene,
) -> Vec<Supplier> {
    let has = |folder: &Path| at_login.is_none_or(|it| it == folder) && has_program(folder, name);
    let plans = modules.plans(|it| it.folders("PATH").any(has), |it| is_namesake(it, name));
    let environments = environments::all(scene).into_iter().filter(|it| has(&it.bin()));
    let mut found: Vec<Supplier> = plans.into_iter().map(Supplier::Module).collect();
    found.extend(environments.map(|it| Supplier::Environment(it.clone(), it.bin())));
    let folders = match at_login {
        Some(folder) => found.is_empty().then(|| folder.clone()).into_iter().collect(),
        None => own_folders(name, &BELOW_A_PREFIX, has, scene),
    };
    found.extend(folders.into_iter().map(Supplier::Folder));
    found
}

/// The commands on `path`, and the shell's own, that `name` may stand for.
fn like_names(name: &str, path: &[PathBuf]) -> Vec<String> {
    let mut names: Vec<String> = path.iter().flat_map(|folder| names_in(folder)).collect();
    names.extend(BUILT_INS.split(' ').map(str::to_owned));
    let start = name.bytes().take(2);
    names.retain(|it| {
        it.bytes().next().is_some_and(|a| start.clone().any(|b| a.eq_ignore_ascii_case(&b)))
    });
    let mut near = near::plausible(name, &names);
    // `python3` for `python`.
    let is_numbered =
        |it: &String| it.strip_prefix(name).is_some_and(|it| it.parse::<u8>().is_ok());
    near.extend(names.into_iter().filter(is_numbered));
    near.sort();
    near.dedup();
    near
}

/// Programs' names are so dense that a like one is often another program, as `blast` is to `blastn`.
/// Letters that are swapped, doubled or left out are typing.
fn is_plain_slip(written: &str, near: &str) -> bool {
    let undoubled = |text: &str| {
        let mut letters: Vec<char> = text.chars().collect();
        letters.dedup();
        letters
    };
    let is_swap = strsim::osa_distance(written, near) < strsim::levenshtein(written, near);
    near::slip(written, near).is_some_and(|it| it < Slip::Spelling)
        || is_swap && written.len() >= 4
        || written.len() + 1 == near.len() && written.len() >= 5
        || undoubled(written) == undoubled(near)
}
