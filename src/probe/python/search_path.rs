//! Where an `import` would be found: Python's `sys.path`, worked out from the files.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use slurmdoc_index::read_text;

use super::distribution::Distribution;
use super::interpreter::Interpreter;
use crate::probe::Scene;
use crate::probe::job_shell::JobShell;
use crate::probe::near::names_in;

/// Many are built into the interpreter, and have no file to find.
const STANDARD_LIBRARY: &str = include_str!("../../../kb/python-standard-library.txt");

pub(super) fn is_standard(module: &str) -> bool {
    STANDARD_LIBRARY.lines().any(|line| line == top(module))
}

/// `a` of `a.b.c`.
pub(super) fn top(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    /// The program's own folder.
    Program,
    Pythonpath,
    UserSite,
    Environment,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    origin: Origin,
    /// Listed once, however many interpreters share the folder.
    names: Rc<OnceCell<Vec<String>>>,
}

#[derive(Debug, Clone)]
pub(super) struct Found {
    /// A file, or a package's folder.
    pub path: PathBuf,
    /// The entry of the search path that holds it.
    pub root: PathBuf,
    pub origin: Origin,
}

pub(super) struct SearchPath {
    folders: Vec<Folder>,
    /// Packages of editable installs, which a generated finder maps to their source.
    mapped: Vec<String>,
    /// Code that runs at start-up, or an archive, may supply more than the folders show.
    pub has_hooks: bool,
}

impl Folder {
    pub fn new(path: PathBuf, origin: Origin) -> Folder {
        Folder { path, origin, names: Rc::default() }
    }

    pub fn names(&self) -> &[String] {
        self.names.get_or_init(|| names_in(&self.path))
    }

    /// A file, or a folder with `__init__.py`.
    fn module(&self, name: &str) -> Option<PathBuf> {
        let names = self.names();
        let from = names.partition_point(|it| it.as_str() < name);
        let mut alike = names[from..].iter().take_while(|it| it.starts_with(name));
        let found = alike.find(|it| match &it[name.len()..] {
            "" => self.path.join(it).join("__init__.py").exists(),
            rest => {
                rest == ".py" || rest == ".pyc" || rest.starts_with('.') && rest.ends_with(".so")
            }
        });
        found.map(|it| self.path.join(it))
    }

    pub fn find(&self, module: &str) -> Option<Found> {
        find_in(std::slice::from_ref(self), module, Depth::Whole)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// A package may make up its submodules as it runs.
    FirstPackage,
    Whole,
}

fn find_in(folders: &[Folder], module: &str, depth: Depth) -> Option<Found> {
    let (name, rest) = module.split_once('.').map_or((module, None), |(a, b)| (a, Some(b)));
    let found =
        |folder: &Folder, path| Found { path, root: folder.path.clone(), origin: folder.origin };
    let regular = folders.iter().find_map(|it| Some(found(it, it.module(name)?)));
    // A plain folder is a namespace package, and counts only if nothing else has the name.
    let plain =
        folders.iter().map(|it| found(it, it.path.join(name))).filter(|it| it.path.is_dir());
    let parts: Vec<Found> = match regular {
        Some(it) if depth == Depth::FirstPackage => return Some(it),
        Some(it) => vec![it],
        None => plain.collect(),
    };
    let Some(rest) = rest else { return parts.into_iter().next() };
    let inside: Vec<Folder> =
        parts.iter().map(|it| Folder::new(it.path.clone(), it.origin)).collect();
    let inner = find_in(&inside, rest, depth)?;
    Some(Found { root: inner.root.parent()?.to_owned(), ..inner })
}

impl SearchPath {
    pub fn new(
        interpreter: &Interpreter,
        own: Option<&Folder>,
        shell: &JobShell,
        scene: &Scene,
    ) -> SearchPath {
        let listed = shell.list("PYTHONPATH").iter();
        let listed = listed.map(|it| Folder::new(it.clone(), Origin::Pythonpath));
        let folders: Vec<Folder> = own.cloned().into_iter().chain(listed).collect();
        let has_hooks = folders.iter().any(|it| it.path.is_file());
        let mut path = SearchPath { folders, mapped: Vec::new(), has_hooks };
        let home = scene.home().filter(|_| !shell.is_set("PYTHONNOUSERSITE", scene));
        if let Some(site) = home.and_then(|home| interpreter.user_site(home)) {
            path.add_site(Folder::new(site, Origin::UserSite));
        }
        for site in interpreter.sites() {
            path.add_site(Folder::new(site, Origin::Environment));
        }
        path
    }

    fn add_site(&mut self, site: Folder) {
        self.folders.push(site.clone());
        let read = |name: &str| read_text(&site.path.join(name)).unwrap_or_default();
        for name in site.names() {
            if name.starts_with("__editable__") && name.ends_with("_finder.py") {
                let finder = read(name);
                let mapping = finder.lines().filter(|line| line.starts_with("MAPPING"));
                let quoted = mapping.flat_map(|line| line.split('\'').skip(1).step_by(4));
                self.mapped.extend(quoted.map(|it| top(it).to_owned()));
            } else if name.ends_with(".pth") {
                read(name).lines().for_each(|line| self.add_pth_line(line.trim_end(), &site));
            }
        }
    }

    fn add_pth_line(&mut self, line: &str, site: &Folder) {
        if line.starts_with("import ") {
            let adds_packages =
                ["editable", "addsitedir", "sys.path"].iter().any(|it| line.contains(it));
            self.has_hooks |= adds_packages && !line.contains("__editable__");
        } else if !line.is_empty() && !line.starts_with('#') {
            let folder = site.path.join(line);
            self.has_hooks |= folder.is_file();
            self.folders.push(Folder::new(folder, site.origin));
        }
    }

    /// Whether an import of `module` would get as far as its package.
    pub fn has(&self, module: &str) -> bool {
        is_standard(module) || self.is_mapped(module) || self.package(module).is_some()
    }

    /// Whether the very module is there, submodule and all.
    pub fn has_exactly(&self, module: &str) -> bool {
        self.is_mapped(module) || find_in(&self.folders, module, Depth::Whole).is_some()
    }

    fn is_mapped(&self, module: &str) -> bool {
        self.mapped.iter().any(|it| it == top(module))
    }

    pub fn package(&self, module: &str) -> Option<Found> {
        find_in(&self.folders, module, Depth::FirstPackage)
    }

    /// The copy that would be imported if `found` were not there.
    pub fn behind(&self, found: &Found, module: &str) -> Option<Found> {
        let others = self.folders.iter().filter(|it| it.path != found.root);
        find_in(&others.cloned().collect::<Vec<_>>(), module, Depth::FirstPackage)
    }

    pub fn holds(&self, file: &Path) -> bool {
        let real = file.canonicalize().unwrap_or(file.to_owned());
        let mut installed = self.folders.iter().filter(|it| it.origin != Origin::Program);
        installed.any(|it| real.starts_with(it.path.canonicalize().unwrap_or(it.path.clone())))
    }

    /// What installed `module`.
    pub fn distribution_of(&self, module: &str) -> Option<Distribution> {
        self.distribution_at(&self.package(module)?, module)
    }

    pub fn distribution_at(&self, found: &Found, module: &str) -> Option<Distribution> {
        let folder = self.folders.iter().find(|it| it.path == found.root)?;
        Distribution::supplying(top(module), Distribution::all_in(folder).collect())
    }

    pub fn distributions_from(&self, origin: Origin) -> impl Iterator<Item = Distribution> {
        self.folders.iter().filter(move |it| it.origin == origin).flat_map(Distribution::all_in)
    }

    /// The copy that would be imported.
    pub fn distribution_named(&self, name: &str) -> Option<Distribution> {
        self.folders.iter().flat_map(Distribution::all_in).find(|it| it.name == name)
    }
}
