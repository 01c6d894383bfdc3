//! The tool that installs packages where the job's Python will find them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use slurmdoc_index::read_text;

use super::Case;
use super::invocation::Choice;
use super::search_path::Origin;
use crate::probe::Scene;
use crate::probe::environments::{self, Environment, Kind};
use crate::probe::job_shell::JobShell;
use crate::probe::near::names_in;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Installer {
    /// `pip`, `pip_user`, `ensurepip`, `uv`, `uv_project`, or `new_venv` if nothing may be added.
    tool: &'static str,
    /// The interpreter to give that tool.
    python: String,
    uv: Option<String>,
    /// Where a new venv can go.
    venv: Option<String>,
    /// What must be loaded for the interpreter to start.
    modules: Vec<String>,
    /// For an environment whose packages come from conda.
    conda: Option<Conda>,
}

#[derive(Serialize, JsonSchema)]
struct Conda {
    program: String,
    /// The options that name the environment.
    target: Vec<String>,
}

impl Installer {
    pub fn of(case: &Case) -> Option<Installer> {
        let (scene, interpreter, path) =
            (case.scene, case.run.interpreter.as_ref()?, case.path.as_ref()?);
        let own =
            interpreter.environment.as_ref().filter(|it| environments::is_writable(&it.prefix));
        let has_pip = path.has("pip");
        let in_home = || scene.home().map(|it| it.join(".local/bin/uv")).filter(|it| it.is_file());
        let uv = environments::on_login_path("uv", scene).map(|_| "uv".to_owned());
        let uv = uv.or_else(|| Some(scene.show(&in_home()?)));
        let is_managed =
            interpreter.standard_library().is_some_and(|it| it.join("EXTERNALLY-MANAGED").exists());
        let is_uv_project =
            |it: &Environment| it.name() == ".venv" && it.prefix.with_file_name("uv.lock").exists();
        let tool = match own {
            Some(own) if uv.is_some() && is_uv_project(own) => "uv_project",
            Some(_) if uv.is_some() && (interpreter.is_from_uv || !has_pip) => "uv",
            Some(_) if has_pip => "pip",
            Some(_) => "ensurepip",
            None if has_pip
                && !is_managed
                && !interpreter.is_isolated
                && !case.run.shell.is_set("PYTHONNOUSERSITE", scene) =>
            {
                "pip_user"
            }
            None => "new_venv",
        };
        let can_take_venv = matches!(case.run.chosen_by, Choice::Search(_) | Choice::Unknown);
        Some(Installer {
            tool,
            python: scene.show(&interpreter.program),
            uv,
            venv: (tool == "new_venv" && can_take_venv).then(|| free_place(case)).flatten(),
            modules: case
                .run
                .shell
                .modules_for(&[interpreter.program.clone(), interpreter.base.join("bin/python")]),
            conda: own
                .filter(|_| !is_filled_by_pip(case))
                .and_then(|it| Conda::of(it, &case.run.shell, scene)),
        })
    }
}

impl Conda {
    pub fn of(environment: &Environment, shell: &JobShell, scene: &Scene) -> Option<Conda> {
        (environment.kind == Kind::Conda).then_some(())?;
        let history = read_text(&environment.prefix.join("conda-meta/history")).unwrap_or_default();
        let makers = history.lines().filter_map(|it| it.strip_prefix("# cmd: ")?.split(' ').next());
        let makers: Vec<&Path> = makers.map(Path::new).collect();
        let asked = shell.activation.as_ref().and_then(|it| it.tool.as_deref());
        let names = asked.into_iter().chain(["conda", "mamba", "micromamba"]);
        let on_path =
            names.filter(|it| environments::on_login_path(it, scene).is_some()).map(PathBuf::from);
        let bases = environments::conda_bases(scene).into_iter().map(|it| it.bin().join("conda"));
        let by_path = bases.chain(makers.into_iter().rev().map(Path::to_owned));
        let program =
            on_path.chain(by_path.filter(|it| it.is_absolute() && it.is_file())).next()?;
        let argument = environment.argument_for(&program.file_name()?.to_string_lossy(), scene);
        let option = if argument.contains('/') { "-p" } else { "-n" };
        Some(Conda { program: scene.show(&program), target: vec![option.into(), argument] })
    }
}

/// Many use conda only for Python itself, and mixing the two tools breaks such an environment.
fn is_filled_by_pip(case: &Case) -> bool {
    let Some(path) = &case.path else { return false };
    let (by_pip, by_conda): (Vec<_>, Vec<_>) =
        path.distributions_from(Origin::Environment).partition(|it| it.is_from_pip());
    by_pip.len() > by_conda.len()
}

fn free_place(case: &Case) -> Option<String> {
    let workdir = &case.scene.job.place.workdir;
    let taken = names_in(workdir);
    let name = [".venv", "venv", "job-venv"]
        .into_iter()
        .find(|it| !taken.iter().any(|name| name == it))?;
    Some(case.scene.show_from_anywhere(&workdir.join(name)))
}
