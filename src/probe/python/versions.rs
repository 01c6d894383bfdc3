//! The copy of a package that was imported, and the versions behind a mismatch.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use slurmdoc_index::read_text;

use super::Case;
use super::distribution::{Distribution, Requirement, normalised};
use super::invocation::{is_installed, traceback_files};
use super::search_path::{Folder, Origin, SearchPath, is_standard, top};

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Versions {
    /// What installed the `imported` module.
    package: Option<Package>,
    /// The innermost other package in the traceback.
    caller: Option<Package>,
    shadow: Option<Shadow>,
    /// A requirement that one of the packages involved does not meet.
    unmet: Option<Unmet>,
    /// One of them comes from outside the environment, and hides the environment's own copy.
    intruder: Option<Package>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Package {
    name: String,
    version: String,
    major: Option<u64>,
    origin: Origin,
}

/// A file of the user's that has the name of a library, and is imported in its place.
#[derive(Serialize, JsonSchema)]
pub(super) struct Shadow {
    module: String,
    file: String,
    /// A name for it that is free.
    renamed: String,
    /// How the script writes it, if it is the program that the script runs, and its new name there.
    in_script: Option<[String; 2]>,
}

#[derive(Serialize, JsonSchema)]
struct Unmet {
    /// A package and its version, or a file.
    by: String,
    name: String,
    /// Such as `<1.27`.
    versions: String,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let from = match self.origin {
            Origin::UserSite => " (from ~/.local)",
            Origin::Pythonpath => " (from PYTHONPATH)",
            Origin::Program | Origin::Environment => "",
        };
        write!(f, "{} {}{from}", self.name, self.version)
    }
}

impl Package {
    pub fn of(module: &str, case: &Case) -> Option<Package> {
        Package::on(case.path.as_ref()?, module)
    }

    pub fn on(path: &SearchPath, module: &str) -> Option<Package> {
        let found = path.package(module)?;
        let Distribution { name, version, .. } = path.distribution_at(&found, module)?;
        let major = version.split('.').next().and_then(|it| it.parse().ok());
        Some(Package { name, version, major, origin: found.origin })
    }
}

impl Shadow {
    pub fn of(module: &str, attribute: Option<&str>, case: &Case) -> Option<Shadow> {
        let own = case.run.own.as_ref()?.find(module)?;
        let is_module = own.path.is_file() || own.path.join("__init__.py").exists();
        let standard = || {
            Folder::new(case.run.interpreter.as_ref()?.standard_library()?, Origin::Environment)
                .find(module)
        };
        let hidden = case.path.as_ref().and_then(|it| it.behind(&own, module)).or_else(standard);
        (is_module && (hidden.is_some() || is_standard(module))).then_some(())?;
        // If the library lacks the name as well, the user's file is the one that was meant.
        let source =
            hidden.and_then(|it| read_text(&it.path).ok()).filter(|it| !it.contains("import *"));
        source.zip(attribute).is_none_or(|(source, name)| source.contains(name)).then_some(())?;

        let name = own.path.file_name()?.to_str()?;
        let new_name = format!("my_{name}");
        let renamed = Some(own.path.with_file_name(&new_name)).filter(|it| !it.exists())?;
        let is_program = case.run.program.as_ref().and_then(|it| it.canonicalize().ok())
            == Some(own.path.clone());
        Some(Shadow {
            module: module.to_owned(),
            file: case.scene.show(&own.path),
            renamed: case.scene.show(&renamed),
            in_script: is_program.then(|| [name.to_owned(), new_name]),
        })
    }

    pub fn reported(self, said: &mut Vec<String>) -> Versions {
        said.push(format!("{} is imported in place of the library {}", self.file, self.module));
        Versions { shadow: Some(self), ..Versions::default() }
    }
}

pub(super) fn look(
    module: Option<&str>,
    attribute: Option<&str>,
    case: &Case,
    said: &mut Vec<String>,
) -> Versions {
    let files = traceback_files(case.scene);
    // A library may have imported the file, which then failed in a way of its own.
    let beside_program =
        files.iter().skip(1).filter(|it| it.parent() == case.run.own.as_ref().map(|it| &*it.path));
    let mut stems = beside_program.filter_map(|it| it.file_stem()?.to_str());
    let shadow = module.and_then(|it| Shadow::of(top(it), attribute, case));
    if let Some(shadow) = shadow.or_else(|| {
        stems.find_map(|it| Shadow::of(it, None, case).filter(|it| it.in_script.is_some()))
    }) {
        return shadow.reported(said);
    }
    let module = module.map(top);
    let mut callers: Vec<&str> = files.iter().rev().filter_map(|it| installed_module(it)).collect();
    callers.dedup();
    callers.retain(|it| Some(*it) != module);
    let package = module.and_then(|it| Package::of(it, case));
    let caller = callers.iter().find_map(|it| Package::of(it, case));
    let involved: Vec<&str> = module.into_iter().chain(callers).collect();
    let intruder = involved.iter().find_map(|it| intruder(it, case));
    let unmet = unmet(&involved, case);

    let mut named: Vec<String> = package.iter().chain(&caller).map(Package::to_string).collect();
    if let Some((_, installed)) = &unmet {
        let text = format!("{} {}", installed.name, installed.version);
        named.extend(Some(text).filter(|text| !named.iter().any(|it| it.starts_with(text))));
    }
    let provenance = case.provenance().filter(|_| !named.is_empty());
    said.extend(provenance.map(|how| format!("{how}, which has {}", named.join(" and "))));
    said.extend(
        intruder.iter().map(|(it, hidden)| format!("{it} hides the environment's own {hidden}")),
    );
    said.extend(
        unmet.iter().map(|(it, _)| format!("{} requires {}{}", it.by, it.name, it.versions)),
    );
    Versions {
        package,
        caller,
        shadow: None,
        unmet: unmet.map(|it| it.0),
        intruder: intruder.map(|it| it.0),
    }
}

/// `torch`, for a file below `site-packages/torch`.
fn installed_module(file: &Path) -> Option<&str> {
    let package = file.ancestors().filter(|it| it.parent().is_some_and(is_installed)).last()?;
    package.file_stem()?.to_str()
}

/// With the version that it hides.
fn intruder(module: &str, case: &Case) -> Option<(Package, String)> {
    let path = case.path.as_ref().filter(|_| case.run.is_deliberate())?;
    let package = Package::of(module, case).filter(|it| it.origin != Origin::Environment)?;
    let hidden = path
        .behind(&path.package(module)?, module)
        .filter(|it| it.origin == Origin::Environment)?;
    let version = path.distribution_at(&hidden, module)?.version;
    (version != package.version).then_some((package, version))
}

/// With the package that fails it, which the traceback or the message must name.
fn unmet(involved: &[&str], case: &Case) -> Option<(Unmet, Distribution)> {
    let path = case.path.as_ref()?;
    let failure = case.scene.failure.as_ref()?;
    let message = normalised(failure.lines.get(failure.message_start)?);
    let suspects: Vec<Distribution> =
        involved.iter().filter_map(|it| path.distribution_of(it)).collect();
    let is_named = |name: &str| {
        suspects.iter().any(|it| it.name == name)
            || message.split([' ', '\'', '`', '>', '<', '=']).any(|it| it == name)
    };
    let imported = case.imports.iter().flat_map(|it| it.sure()).filter(|it| !is_standard(it));
    let packages =
        suspects.iter().cloned().chain(imported.filter_map(|it| path.distribution_of(it)));
    let of_packages = packages.map(|it| (format!("{} {}", it.name, it.version), it.requirements()));
    let of_project = requirements_file(case).and_then(|file| {
        let requirements = read_text(&file).ok()?.lines().filter_map(Requirement::parse).collect();
        Some((case.scene.show(&file), requirements))
    });
    of_project.into_iter().chain(of_packages).find_map(
        |(by, requirements): (String, Vec<Requirement>)| {
            requirements.into_iter().filter(|it| is_named(&it.name)).find_map(|requirement| {
                let installed = path
                    .distribution_named(&requirement.name)
                    .filter(|it| requirement.refuses(it))?;
                Some((
                    Unmet {
                        by: by.clone(),
                        versions: requirement.versions(),
                        name: requirement.name,
                    },
                    installed,
                ))
            })
        },
    )
}

fn requirements_file(case: &Case) -> Option<PathBuf> {
    let folders = case.run.own.iter().map(|it| it.path.clone()).chain(case.scene.project_folders());
    folders.map(|it| it.join("requirements.txt")).find(|it| it.is_file())
}
