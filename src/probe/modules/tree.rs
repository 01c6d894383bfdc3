//! The modules of this machine: one by its name, or all that any chain of loads can reach.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use slurmdoc_index::read_text;
use walkdir::WalkDir;

use super::module::{Module, SETTINGS, numbers_in};
use super::spider_cache;
use crate::probe::Scene;
use crate::probe::near::MAX_LISTED;

const DEEPEST_NAME: usize = 4;
const MAX_MODULES: usize = 100_000;

type Modules = Vec<Rc<Module>>;

pub(super) struct Tree {
    scene: Scene,
    /// Where the search for all modules starts.
    starts: Vec<PathBuf>,
    /// By root and request, since a plan asks for the same modules many times.
    found: RefCell<HashMap<(PathBuf, String), Modules>>,
    cache: OnceCell<HashMap<PathBuf, Modules>>,
    all: OnceCell<Modules>,
    openers: OnceCell<Modules>,
    pub was_cut: Cell<bool>,
}

impl Tree {
    pub fn new(scene: Scene, starts: Vec<PathBuf>) -> Self {
        let (found, cache, all, openers, was_cut) = Default::default();
        Tree { scene, starts, found, cache, all, openers, was_cut }
    }

    /// What `module load REQUEST` takes. Like Lmod, it trusts no cache for this.
    pub fn find(&self, request: &str, roots: &[PathBuf]) -> Option<Rc<Module>> {
        let mut found = self.found.borrow_mut();
        let mut fitting = Vec::new();
        for root in roots {
            let key = (root.clone(), request.to_owned());
            fitting.extend_from_slice(
                found.entry(key).or_insert_with(|| self.answering(request, root)),
            );
        }
        // Of equals the last is taken, and the first root wins.
        fitting.into_iter().rev().max_by_key(|it| (it.name == request, preference(it)))
    }

    pub fn all(&self) -> &[Rc<Module>] {
        self.all.get_or_init(|| {
            let (mut roots, mut all, mut openers) = (Vec::new(), Vec::new(), Vec::new());
            let mut waiting = self.starts.clone();
            while let Some(root) = waiting.pop().filter(|_| all.len() < MAX_MODULES) {
                if roots.contains(&root) {
                    continue;
                }
                let modules =
                    self.cache().get(&root).cloned().unwrap_or_else(|| self.below(&root, &root));
                let opens =
                    |it: &&Rc<Module>| self.has_time() && it.folders("MODULEPATH").next().is_some();
                for versions in modules.chunk_by(|a, b| a.short_name() == b.short_name()) {
                    // To save reading: if neither the first version nor the last opens one, none does.
                    if versions.first().into_iter().chain(versions.last()).any(|it| opens(&it)) {
                        let opened = versions.iter().flat_map(|it| it.folders("MODULEPATH"));
                        waiting.extend(opened.map(Path::to_owned));
                        openers.extend(versions.iter().filter(opens).cloned());
                    }
                }
                all.extend(modules);
                roots.push(root);
            }
            self.openers.get_or_init(|| openers);
            all
        })
    }

    /// Without a cache, thousands of files on a slow disk may take longer than probes have.
    pub fn has_time(&self) -> bool {
        self.was_cut.set(self.scene.is_late());
        !self.was_cut.get()
    }

    /// The modules that put `root` on `MODULEPATH`.
    pub fn openers_of(&self, root: &Path) -> Modules {
        self.all();
        let openers = self.openers.get().into_iter().flatten();
        openers.filter(|it| it.folders("MODULEPATH").any(|it| it == root)).cloned().collect()
    }

    /// The folders that `module` puts on `MODULEPATH`. Those that it computes only a cache knows.
    pub fn opened_by(&self, module: &Module) -> Vec<PathBuf> {
        let in_cache = || self.cache().get(&module.root)?.iter().find(|it| it.file == module.file);
        let cached = module.effects().is_opaque.then(in_cache).flatten();
        cached.map_or(module, |it| it).folders("MODULEPATH").map(Path::to_owned).collect()
    }

    /// Whether a file of settings mentions the request, which may then be an alias.
    pub fn may_be_alias(&self, request: &str, roots: &[PathBuf]) -> bool {
        let (name, last) = request.rsplit_once('/').unwrap_or(("", request));
        let folders = roots.iter().flat_map(|root| [root.clone(), root.join(name)]);
        let folders = folders.chain(self.scene.home().map(Path::to_owned));
        let named = ["MODULERCFILE", "LMOD_MODULERC", "LMOD_MODULERCFILE"].into_iter();
        let named = named.flat_map(|variable| self.scene.inherited_folders(variable));
        let installed = self.scene.inherited_folders("MODULESHOME").into_iter();
        let installed =
            installed.flat_map(|it| ["etc/rc", "../etc/rc", "../etc/rc.lua"].map(|rc| it.join(rc)));
        let of_system =
            ["/etc/environment-modules/rc", "/etc/lmod/modulerc.lua"].map(PathBuf::from);
        let files = folders.flat_map(|folder| SETTINGS.map(|file| folder.join(file)));
        let mut files = files.chain(named).chain(installed).chain(of_system);
        let mentions = |text: String| {
            let mut words = text.split(|c: char| c.is_whitespace() || "\"',(){}".contains(c));
            words.any(|it| it == request || it == last || it.strip_prefix('/') == Some(last))
        };
        last == "latest" || files.any(|file| read_text(&file).is_ok_and(mentions))
    }

    fn answering(&self, request: &str, root: &Path) -> Modules {
        let (path, lua) = (root.join(request), root.join(format!("{request}.lua")));
        let start = match request.rsplit_once('/') {
            _ if lua.is_file() => lua,
            Some((name, _)) if !path.exists() => root.join(name),
            _ => path,
        };
        self.below(&start, root).into_iter().filter(|it| it.answers_to(request)).collect()
    }

    /// The modulefiles at or below `start`, sorted by name.
    fn below(&self, start: &Path, root: &Path) -> Modules {
        let is_module = |name: &str| {
            !SETTINGS.contains(&name)
                && !name.ends_with('~')
                && !["default", ".git"].contains(&name)
        };
        let walk = WalkDir::new(start).follow_links(true).max_depth(DEEPEST_NAME).into_iter();
        let entries = walk.filter_entry(|it| it.file_name().to_str().is_some_and(is_module));
        let files = entries
            .take(MAX_LISTED)
            .take_while(|_| start != root || self.has_time())
            .flatten()
            .filter(|it| it.file_type().is_file());
        let mut modules: Modules = files
            .filter_map(|it| Module::at(root, it.into_path(), &self.scene))
            .map(Rc::new)
            .collect();
        modules.sort_by(|a, b| a.name.cmp(&b.name));
        modules
    }

    fn cache(&self) -> &HashMap<PathBuf, Modules> {
        self.cache.get_or_init(|| {
            let roots = spider_cache::read(&self.scene).into_iter();
            roots.map(|(root, it)| (root, it.into_iter().map(Rc::new).collect())).collect()
        })
    }
}

/// Greatest for the site's default, and then for the newest.
pub(super) fn preference(module: &Module) -> (bool, Vec<u64>) {
    let folder = module.file.parent().unwrap_or(&module.root);
    let link = folder.join("default").read_link();
    let marks = |line: &str| {
        let mut words = line.split([' ', '\t', '"', '\'', '/']);
        (line.contains("default") || line.contains("ModulesVersion"))
            && words.any(|it| it == module.version())
    };
    let mut settings = SETTINGS.iter().filter_map(|file| read_text(&folder.join(file)).ok());
    let is_default = link.is_ok_and(|it| it.file_name() == module.file.file_name())
        || settings.any(|text| text.lines().any(marks));
    (is_default, numbers_in(module.version()))
}
