//! An import that the job's Python lacks, and where else it is.

use std::os::unix::fs::MetadataExt;

use schemars::JsonSchema;
use serde::Serialize;

use super::alternatives::{self, Alternatives};
use super::invocation::{is_installed, traceback_files};
use super::search_path::{is_standard, top};
use super::versions::Package;
use super::{Case, own_code};
use crate::probe::job_shell::installs_nothing;
use crate::script::Command;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Missing {
    /// The import in question.
    module: Option<String>,
    /// It and the program's other imports that are lacking, without those of the user's own code.
    missing: Vec<String>,
    /// Where the job's Python is not known, the packages that the program imports after it.
    unreached: Vec<String>,
    /// The folders of the project that hold it, and are not on the path.
    own_folders: Vec<String>,
    /// It is there now: `since` the job ended, or `all_along`.
    present: Option<&'static str>,
    /// The installed package that lacks it as a submodule.
    parent: Option<Package>,
    /// It belongs to Python itself.
    is_standard: bool,
}

/// Before submission: an import that is certain to fail.
pub(super) fn foreseen(case: &Case) -> Option<String> {
    let (path, imports, command) =
        (case.path.as_ref()?, case.imports.as_ref()?, case.run.command.as_ref()?);
    let earlier = || case.scene.job.commands.iter().filter(|it| it.span.start < command.span.start);
    let is_sure = case.run.shell.is_sure
        && case.run.interpreter.as_ref()?.environment.is_some()
        && !(path.has_hooks || imports.may_change_path)
        && earlier().all(|it| installs_nothing(it) || is_plain_run(it, case));
    imports.sure().find(|module| is_sure && !path.has(module)).map(str::to_owned)
}

/// Another program of the user's, which installs nothing.
fn is_plain_run(command: &Command, case: &Case) -> bool {
    let start = Some(command.span.start);
    let run = case.alike.iter().find(|it| it.command.as_ref().map(|it| it.span.start) == start);
    !command.words.iter().any(|it| it.basename() == "setup.py")
        && run.and_then(|it| it.imports()).is_some_and(|it| !it.may_change_path)
}

pub(super) fn look(module: &str, case: &Case, said: &mut Vec<String>) -> (Missing, Alternatives) {
    let scene = case.scene;
    let mut facts = Missing {
        module: Some(module.into()),
        is_standard: is_standard(module),
        ..Missing::default()
    };
    let provenance = case.provenance();
    let mut say =
        |what: String| said.extend(provenance.as_ref().map(|how| format!("{how}, which {what}")));
    let path = case.path.as_ref();
    if let Some(path) = path.filter(|it| it.has_exactly(module)) {
        let changed =
            path.package(module).and_then(|it| it.path.metadata().ok()).map(|it| it.ctime());
        let is_new =
            changed.zip(scene.job.place.ended).is_some_and(|(changed, end)| changed >= end);
        facts.present = Some(if is_new { "since" } else { "all_along" });
        say(format!("has {module} now"));
        let switch = (!is_new).then(|| alternatives::pinning(case)).flatten();
        return (facts, switch.unwrap_or_default());
    }
    facts.parent = Package::of(module, case);
    say(match &facts.parent {
        Some(parent) => format!("has {parent}, without {module}"),
        None => format!("has no {module}"),
    });

    let is_users = !traceback_files(scene).last().is_some_and(|it| is_installed(it));
    let own = if is_users { own_code::folders_with(module, case) } else { Vec::new() };
    for folder in &own {
        said.push(format!(
            "{} has it, and is not on Python's path",
            scene.show_from_anywhere(folder)
        ));
    }
    facts.own_folders = own.iter().map(|it| scene.show_from_anywhere(it)).collect();

    let imports = case.imports.iter().filter(|it| !it.may_change_path).flat_map(|it| it.sure());
    let lacking =
        imports.filter(|it| path.is_some_and(|path| !path.has(it)) && top(it) != top(module));
    // The table of packages knows `google.protobuf`, where the message may say only `google`.
    let mut all_imports = case.imports.iter().flat_map(|it| it.sure());
    let as_imported = all_imports.find(|it| top(it) == module).unwrap_or(module);
    facts.missing.extend(own.is_empty().then(|| as_imported.to_owned()));
    for other in lacking {
        let is_listed = facts.missing.iter().any(|it| top(it) == top(other));
        if !is_listed && own_code::folders_with(other, case).is_empty() {
            facts.missing.push(other.to_owned());
        }
    }
    let later =
        case.imports.iter().flat_map(|it| it.sure()).skip_while(|it| top(it) != top(module));
    for other in
        later.map(top).filter(|it| path.is_none() && *it != top(module) && !is_standard(it))
    {
        if !facts.unreached.iter().any(|it| it == other)
            && own_code::folders_with(other, case).is_empty()
        {
            facts.unreached.push(other.to_owned());
        }
    }
    let alternatives = match facts.missing.is_empty() {
        true => Alternatives::default(),
        false => alternatives::having(module, case, said),
    };
    (facts, alternatives)
}
