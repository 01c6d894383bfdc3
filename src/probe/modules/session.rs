//! Plays a script's module commands, as the job's shell would.

use std::path::PathBuf;
use std::rc::Rc;

use super::module::Module;
use super::steps::{Action, Step};
use super::tree::Tree;
use crate::probe::Scene;

const MAX_DEPENDENCIES: usize = 500;

#[derive(Clone)]
pub(super) struct Loaded {
    pub module: Rc<Module>,
    /// The step that loaded it or a module that needs it. `None` if the job inherits it.
    pub step: Option<usize>,
}

/// A module that had to give way to another.
#[derive(Clone)]
pub(super) struct Clash {
    pub newcomer: Loaded,
    pub rival: Loaded,
}

#[derive(Clone)]
pub(super) struct Session {
    pub tree: Rc<Tree>,
    /// The folders of `MODULEPATH` that no loaded module put there.
    own_roots: Vec<PathBuf>,
    pub loaded: Vec<Loaded>,
    /// The steps that asked for a module which could not be seen.
    pub failed: Vec<usize>,
    pub clashes: Vec<Clash>,
    /// Nothing so far can have changed the modules unseen.
    pub is_certain: bool,
}

impl Session {
    /// A job starts with the modules of the shell that submits it.
    pub fn inherited(tree: Rc<Tree>, scene: &Scene) -> Self {
        let names = scene.inherited("LOADEDMODULES").unwrap_or_default();
        let files = scene.inherited_folders("_LMFILES_");
        let loaded = names.split(':').zip(files).filter_map(|(name, file)| {
            let root = file.ancestors().nth(name.split('/').count())?.to_owned();
            Some(Loaded { module: Rc::new(Module::at(&root, file, scene)?), step: None })
        });
        let loaded: Vec<Loaded> = loaded.collect();
        let opened: Vec<PathBuf> =
            loaded.iter().flat_map(|it| tree.opened_by(&it.module)).collect();
        let mut own_roots = scene.inherited_folders("MODULEPATH");
        let is_certain = !own_roots.is_empty();
        own_roots.retain(|root| !opened.contains(root));
        Session { tree, own_roots, loaded, failed: Vec::new(), clashes: Vec::new(), is_certain }
    }

    pub fn after(&self, steps: &[Step]) -> Self {
        let mut session = self.clone();
        steps.iter().enumerate().for_each(|(at, step)| session.take(at, &step.action));
        session
    }

    pub fn take(&mut self, step: usize, action: &Action) {
        match action {
            Action::Load { requests, .. } => {
                for request in requests {
                    match self.find(request) {
                        Some(module) => self.load(module, step),
                        None => self.failed.push(step),
                    }
                }
            }
            Action::Unload(name) => self.loaded.retain(|it| !it.module.answers_to(name)),
            Action::Purge { is_forced } => {
                self.loaded.retain(|it| !is_forced && it.module.effects().is_sticky)
            }
            Action::Use { folder, .. } => self.own_roots.insert(0, folder.clone()),
            Action::Unuse(folder) => self.own_roots.retain(|it| it != folder),
            Action::Unknown => self.is_certain = false,
        }
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let opened = self.loaded.iter().rev().flat_map(|it| self.tree.opened_by(&it.module));
        opened.chain(self.own_roots.iter().cloned()).collect()
    }

    pub fn find(&self, request: &str) -> Option<Rc<Module>> {
        self.tree.find(request, &self.roots())
    }

    pub fn has(&self, request: &str) -> bool {
        self.loaded.iter().any(|it| it.module.answers_to(request))
    }

    /// Of each group of prerequisites that is not met, the modules that would do.
    pub fn unmet<'m>(&self, module: &'m Module) -> Vec<&'m [String]> {
        let groups = module.effects().prerequisites.iter().map(Vec::as_slice);
        groups.filter(|group| !group.is_empty() && !group.iter().any(|it| self.has(it))).collect()
    }

    pub fn load(&mut self, module: Rc<Module>, step: usize) {
        self.load_once(module, step, &mut Vec::new());
    }

    /// `begun` ends a circle of modules that load each other.
    fn load_once(&mut self, module: Rc<Module>, step: usize, begun: &mut Vec<String>) {
        if begun.contains(&module.name) || begun.len() == MAX_DEPENDENCIES {
            return;
        }
        begun.push(module.name.clone());
        self.admit(Loaded { module: module.clone(), step: Some(step) });
        self.is_certain &= !module.effects().is_opaque;
        let implied = self.unmet(&module).into_iter().map(|group| &group[0]);
        for request in implied.chain(&module.effects().loads) {
            if !self.has(request)
                && let Some(needed) = self.find(request)
            {
                self.load_once(needed, step, begun);
            }
        }
    }

    /// Its rivals go, and so do the modules that only they made visible, unless they have a build
    /// for the newcomer.
    fn admit(&mut self, newcomer: Loaded) {
        self.loaded.retain(|it| it.module.file != newcomer.module.file);
        let roots_before = self.roots();
        let is_rival = |it: &mut Loaded| newcomer.module.is_rival_of(&it.module);
        let mut gone: Vec<Loaded> = self.loaded.extract_if(.., is_rival).collect();
        self.loaded.push(newcomer.clone());
        for old in if gone.is_empty() { Vec::new() } else { self.loaded.clone() } {
            let root = &old.module.root;
            if roots_before.contains(root) && !self.roots().contains(root) {
                self.loaded.retain(|it| it.module.file != old.module.file);
                match self.find(&old.module.name) {
                    Some(module) => self.loaded.push(Loaded { module, ..old }),
                    None => gone.push(old),
                }
            }
        }
        self.clashes
            .extend(gone.into_iter().map(|rival| Clash { newcomer: newcomer.clone(), rival }));
    }
}
