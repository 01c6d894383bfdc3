//! Where a program or a library that a job lacks is to be had.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::environments::Environment;
use super::modules::Plan;
use super::modules::load::Choice;
use super::near::names_in;
use super::{Scene, listed};

/// Below the home, where people unpack and build software.
const SOFTWARE_FOLDERS: [&str; 7] = ["software", "sw", "tools", "opt", "apps", "src", "programs"];
const MAX_PACKAGES: usize = 100;

pub(super) enum Supplier {
    Module(Plan),
    /// With the folder that has the file.
    Environment(Environment, PathBuf),
    Folder(PathBuf),
}

/// A supplier as facts: a module, or else a folder.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(super) struct Place {
    module: Option<Choice>,
    folder: Option<String>,
    /// The words of the command that activates the folder's environment.
    activation: Option<Vec<String>>,
}

impl Supplier {
    pub fn place(&self, scene: &Scene) -> Place {
        let (module, folder, activation) = match self {
            Supplier::Module(plan) => (Some(Choice::of(plan)), None, None),
            Supplier::Environment(it, folder) => (None, Some(folder), it.activation(scene)),
            Supplier::Folder(folder) => (None, Some(folder), None),
        };
        Place { module, folder: folder.map(|it| scene.show_from_anywhere(it)), activation }
    }

    /// The only one, if the script can use it and lose nothing.
    pub fn plain(suppliers: &[Supplier]) -> Option<&Supplier> {
        match suppliers {
            [Supplier::Module(plan)] if !plan.displaces.is_empty() => None,
            [only] => Some(only),
            _ => None,
        }
    }

    /// Observations on where `name` is.
    pub fn describe(name: &str, suppliers: &[Supplier], scene: &Scene) -> Vec<String> {
        let place = |supplier: &Supplier| match supplier {
            Supplier::Module(plan) => format!("the module {}", plan.module.name),
            Supplier::Environment(it, _) => {
                format!("the environment {}", scene.show_from_anywhere(&it.prefix))
            }
            Supplier::Folder(folder) => scene.show_from_anywhere(folder),
        };
        let places: Vec<String> = suppliers.iter().map(place).collect();
        let mut observations = vec![match suppliers {
            [] => format!("found no {name} in a module, an environment or your usual folders"),
            _ => format!("{name} is in {}", listed(&places)),
        }];
        if let [Supplier::Module(plan)] = suppliers {
            observations.extend(plan.requirements());
        }
        observations
    }
}

/// Those of the folders `below` the project, the home and the user's own software that `has` accepts.
/// `name` picks the packages that were unpacked straight into the home or the project.
pub(super) fn own_folders(
    name: &str,
    below: &[&str],
    has: impl Fn(&Path) -> bool,
    scene: &Scene,
) -> Vec<PathBuf> {
    let mut tops = scene.project_folders();
    tops.extend(scene.home().map(Path::to_owned));
    let mut prefixes = tops.clone();
    prefixes.extend(scene.home().into_iter().flat_map(|it| [it.join(".local"), it.join("local")]));
    let name = name.to_lowercase();
    for top in &tops {
        let named = names_in(top).into_iter().filter(|it| it.to_lowercase().contains(&name));
        prefixes.extend(named.take(MAX_PACKAGES).map(|it| top.join(it)));
        for folder in SOFTWARE_FOLDERS.map(|it| top.join(it)) {
            prefixes.extend(names_in(&folder).iter().take(MAX_PACKAGES).map(|it| folder.join(it)));
            prefixes.push(folder);
        }
    }
    prefixes.retain(|it| Environment::at(it).is_none());
    let folders = prefixes.iter().flat_map(|prefix| below.iter().map(|it| prefix.join(it)));
    let mut found: Vec<PathBuf> = Vec::new();
    for folder in folders.filter(|it| has(it)) {
        if !found.iter().any(|it| it.canonicalize().ok() == folder.canonicalize().ok()) {
            found.push(folder.components().collect());
        }
    }
    found
}
