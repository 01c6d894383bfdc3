//! The `binary` probe: every library that a program lacks, and where that very version is.

pub(super) mod crash;
mod elf;
mod loader;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environments::{self, Environment};
use super::job_shell::JobShell;
use super::modules::{Changes, Module, Modules};
use super::near::names_in;
use super::supplier::{Place, Supplier, own_folders};
use super::{Scene, Seen, listed};
use elf::Need;
use loader::Loader;

const VARIABLE: &str = "LD_LIBRARY_PATH";
const BELOW_A_PREFIX: [&str; 7] = ["", "lib", "lib64", "libs", "build", "build/lib", "install/lib"];
const MAX_MISSING: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    library: String,
    /// The version of a symbol that it must define.
    version: Option<String>,
    /// The program or library that needs it.
    file: Option<String>,
    /// How the names of the modules start that are its proper source, and equally good.
    prefer: Option<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Binary {
    file: Option<String>,
    version: Option<String>,
    line: Option<usize>,
    missing: Vec<Library>,
    /// The first of them that has no one plain source.
    unsettled: Option<Library>,
    /// What supplies the others.
    modules: Vec<String>,
    folders: Vec<String>,
    changes: Option<Changes>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
struct Library {
    name: String,
    places: Vec<Place>,
    /// Where this machine has it, although the job did not.
    here: Option<String>,
    other_versions: Vec<String>,
}

/// The job's libraries, as they are with the suppliers adopted so far.
struct Search<'a> {
    scene: &'a Scene,
    loader: Loader,
    modules: Modules<'a>,
    file: Option<PathBuf>,
    active: Option<Environment>,
    /// The part of `LD_LIBRARY_PATH` that is no module's.
    folders: Vec<PathBuf>,
    prefer: Option<&'a str>,
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Binary>> {
    let scene = &query.file.as_ref().map_or_else(|| scene.clone(), |it| scene.running(it));
    if scene.container().is_some() {
        return None;
    }
    let shell = JobShell::at_command(scene);
    let modules = Modules::of(scene);
    let of_modules = library_path(&modules, scene);
    let mut search = Search {
        scene,
        loader: Loader::new(),
        modules,
        file: query.file.as_ref().and_then(|it| shell.find(it, scene)),
        active: shell.activation.as_ref().and_then(|it| it.environment.clone()),
        folders: shell
            .list(VARIABLE)
            .iter()
            .filter(|it| !of_modules.contains(it))
            .cloned()
            .collect(),
        prefer: query.prefer.as_deref(),
    };
    let mut facts = Binary {
        file: search.file.as_ref().map(|it| scene.show(it)),
        version: query.version.clone(),
        line: scene.command().map(|it| scene.line_of(it)),
        ..Binary::default()
    };
    // A library that is opened by its path is a missing file, which no search path brings back.
    let is_named = !query.library.contains('/') || query.version.is_some();
    let library = query.library.rsplit('/').next().filter(|_| is_named)?.to_owned();
    let logged = search.unmet().into_iter().find(|it| it.library == library);
    let mut next =
        logged.or(Some(Need { library, versions: query.version.iter().cloned().collect() }));
    let mut observations = Vec::new();
    while let Some(need) = next.filter(|_| facts.missing.len() < MAX_MISSING) {
        let suppliers = search.suppliers(&need);
        let library = search.describe(&need, &suppliers);
        let name = match &query.version {
            Some(version) if facts.missing.is_empty() => format!("{} with {version}", need.library),
            _ => need.library.clone(),
        };
        match &library.here {
            Some(file) if suppliers.is_empty() => {
                observations.push(format!("{file} exists here now"))
            }
            _ => observations.extend(Supplier::describe(&name, &suppliers, scene)),
        }
        if !library.other_versions.is_empty() {
            observations.push(format!("there is only {}", listed(&library.other_versions)));
        }
        match Supplier::plain(&suppliers) {
            Some(supplier) => search.adopt(supplier, &need, &mut facts),
            None => drop(facts.unsettled.get_or_insert(library.clone())),
        }
        facts.missing.push(library);
        next = search
            .unmet()
            .into_iter()
            .find(|it| facts.missing.iter().all(|done| done.name != it.library));
    }
    if let (Some(file), [_, _, ..]) = (&facts.file, &facts.missing[..]) {
        let names: Vec<&str> = facts.missing.iter().map(|it| it.name.as_str()).collect();
        observations.insert(0, format!("{file} lacks {}", listed(&names)));
    }
    observations.extend(search.modules.caveat());
    facts.changes = search.modules.changes().filter(|_| facts.unsettled.is_none());
    Some(Seen { facts, observations })
}

fn library_path(modules: &Modules, scene: &Scene) -> Vec<PathBuf> {
    let loaded = modules.loaded_before(scene.command_index().unwrap_or(usize::MAX));
    loaded.iter().rev().flat_map(|it| it.folders(VARIABLE)).map(Path::to_owned).collect()
}

/// `hdf` of both `libhdf5_hl.so.200` and the module `HDF5`.
fn stem(name: &str) -> String {
    let name = name.to_lowercase();
    name.trim_start_matches("lib").chars().take_while(|c| c.is_alphabetic()).collect()
}

impl Search<'_> {
    fn path(&self) -> Vec<PathBuf> {
        [library_path(&self.modules, self.scene), self.folders.clone()].concat()
    }

    fn unmet(&self) -> Vec<Need> {
        self.file.as_ref().map(|it| self.loader.unmet(it, &self.path())).unwrap_or_default()
    }

    fn adopt(&mut self, supplier: &Supplier, need: &Need, facts: &mut Binary) {
        match supplier {
            Supplier::Module(plan) => {
                self.modules.adopt(plan);
                facts.modules.extend_from_slice(&plan.chain);
            }
            Supplier::Environment(_, folder) | Supplier::Folder(folder) => {
                self.folders.insert(0, folder.clone());
                facts.folders.push(self.scene.show_from_anywhere(folder));
            }
        }
        // With no program to start from, what the library needs in turn is all that can be known.
        if self.file.is_none() {
            self.file = self.path().iter().map(|it| it.join(&need.library)).find(|it| it.is_file());
        }
    }

    /// The job's own environment comes first. Others come last, as each bundles common libraries.
    fn suppliers(&self, need: &Need) -> Vec<Supplier> {
        let has = |folder: &Path| need.is_met_in(folder);
        let in_environment = |environment: Environment| {
            let folder = library_folders(&environment).into_iter().find(|it| has(it))?;
            Some(Supplier::Environment(environment, folder))
        };
        let around_file = self.file.iter().flat_map(|it| it.ancestors()).find_map(Environment::at);
        if let Some(own) =
            around_file.into_iter().chain(self.active.clone()).find_map(in_environment)
        {
            return vec![own];
        }
        let stem_of_library = stem(&need.library);
        let is_namesake = |it: &Module| stem(it.short_name()) == stem_of_library;
        let is_proper =
            |it: &Module| self.prefer.is_some_and(|start| stem(it.short_name()).starts_with(start));
        let supplies = |it: &Module| it.folders(VARIABLE).any(has);
        let mut plans = self.modules.plans(supplies, |it| is_namesake(it) || is_proper(it));
        if let Some(at) =
            plans.iter().position(|it| is_proper(&it.module) && it.displaces.is_empty())
        {
            return vec![Supplier::Module(plans.swap_remove(at))];
        }
        let mut folders = own_folders(&stem_of_library, &BELOW_A_PREFIX, has, self.scene);
        let beside = self.file.iter().flat_map(|it| it.ancestors().skip(1).take(2));
        let mut more: Vec<PathBuf> =
            beside.flat_map(|it| BELOW_A_PREFIX.map(|below| it.join(below))).collect();
        if plans.is_empty() {
            more.extend(self.scene.inherited_folders(VARIABLE));
            more.extend(
                self.modules
                    .all()
                    .iter()
                    .filter(|it| is_namesake(it))
                    .flat_map(|it| installed_folders(it)),
            );
        }
        folders.extend(more.iter().filter(|it| has(it)).map(|it| it.components().collect()));
        let mut files: Vec<_> = self
            .loader
            .system
            .iter()
            .map(|it| it.join(&need.library).canonicalize().ok())
            .collect();
        folders.retain(|it| {
            let file = it.join(&need.library).canonicalize().ok();
            let is_new = !files.contains(&file);
            files.push(file);
            is_new
        });
        let mut found: Vec<Supplier> = plans.into_iter().map(Supplier::Module).collect();
        found.extend(folders.into_iter().map(Supplier::Folder));
        if found.is_empty() {
            found.extend(environments::all(self.scene).into_iter().filter_map(in_environment));
        }
        found
    }

    fn describe(&self, need: &Need, suppliers: &[Supplier]) -> Library {
        let system = self.loader.system.iter().find(|it| need.is_met_in(it));
        let here = system.map(|it| self.scene.show(&it.join(&need.library)));
        let is_nowhere = suppliers.is_empty() && here.is_none();
        Library {
            name: need.library.clone(),
            places: suppliers.iter().map(|it| it.place(self.scene)).collect(),
            here,
            other_versions: if is_nowhere {
                self.other_versions(&need.library)
            } else {
                Vec::new()
            },
        }
    }

    /// Each with where it is.
    fn other_versions(&self, library: &str) -> Vec<String> {
        let start = format!("{}.so.", library.split(".so").next().unwrap_or(library));
        let other_in =
            |folder: &Path| names_in(folder).into_iter().find(|it| it.starts_with(&start));
        let namesakes =
            self.modules.all().iter().filter(|it| stem(it.short_name()) == stem(library));
        let in_modules = namesakes.filter_map(|module| {
            Some((
                module.folders(VARIABLE).find_map(other_in)?,
                format!("the module {}", module.name),
            ))
        });
        let in_system =
            self.loader.system.iter().find_map(|it| Some((other_in(it)?, self.scene.show(it))));
        let others = in_modules.chain(in_system).filter(|(name, _)| name != library);
        others.map(|(name, place)| format!("{name} in {place}")).collect()
    }
}

/// Spack's modules leave `LD_LIBRARY_PATH` alone, but other variables tell where they are installed.
fn installed_folders(module: &Module) -> Vec<PathBuf> {
    let prefixes =
        module.folders("CMAKE_PREFIX_PATH").chain(module.folders("PATH").filter_map(Path::parent));
    prefixes.flat_map(|it| [it.join("lib"), it.join("lib64")]).collect()
}

/// Wheels such as NVIDIA's keep their libraries in `site-packages/VENDOR/NAME/lib`.
fn library_folders(environment: &Environment) -> Vec<PathBuf> {
    let lib = environment.prefix.join("lib");
    let pythons = names_in(&lib).into_iter().filter(|it| it.starts_with("python"));
    let mut folders = vec![lib.clone()];
    for packages in pythons.map(|it| lib.join(it).join("site-packages")) {
        for parent in [packages.join("nvidia"), packages] {
            folders.extend(names_in(&parent).iter().map(|it| parent.join(it).join("lib")));
        }
    }
    folders
}
