//! The modules of Lmod and Environment Modules, and what a script does with them. Modulefiles are
//! read and never run, so whatever one computes is unknown.

mod effects;
pub(super) mod load;
mod meant;
mod module;
mod plan;
mod session;
mod spider_cache;
mod steps;
pub(super) mod system;
mod tree;

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Scene;
pub(super) use module::Module;
use plan::Planner;
pub(super) use plan::{Changes, Plan};
use session::Session;
pub(super) use steps::is_module_command;
use steps::{Action, Step};
use tree::Tree;

/// Where people keep modulefiles of their own, below the home or the working directory.
const OWN_FOLDERS: [&str; 4] =
    ["modulefiles", "privatemodules", ".local/modulefiles", ".local/easybuild/modules/all"];
/// A library that every other module bundles is not planned for each.
const MAX_PLANS: usize = 12;

#[derive(Clone)]
pub(super) struct Modules<'a> {
    scene: &'a Scene,
    start: Session,
    steps: Vec<Step>,
}

impl<'a> Modules<'a> {
    /// Reads little until something is asked of all modules.
    pub fn of(scene: &'a Scene) -> Self {
        let steps = steps::of_script(scene);
        let mut roots = scene.inherited_folders("MODULEPATH");
        roots.extend(steps.iter().filter_map(|step| match &step.action {
            Action::Use { folder, .. } => Some(folder.clone()),
            _ => None,
        }));
        if !roots.is_empty() {
            let places = scene.home().into_iter().chain([&*scene.job.place.workdir]);
            roots.extend(places.flat_map(|place| OWN_FOLDERS.map(|folder| place.join(folder))));
        }
        let start = Session::inherited(Rc::new(Tree::new(scene.clone(), roots)), scene);
        Modules { scene, start, steps }
    }

    /// Those that a compiler or an MPI hides too. Empty where no module system is set up.
    pub fn all(&self) -> &[Rc<Module>] {
        self.start.tree.all()
    }

    /// In order, when the script's command of this index starts.
    pub fn loaded_before(&self, command: usize) -> Vec<Rc<Module>> {
        self.session_before(command).loaded.into_iter().map(|it| it.module).collect()
    }

    /// For each name among the modules that `supplies` accepts, the best way to have it loaded by the
    /// time of the scene's command. Those that `is_preferred` rule out the rest.
    pub fn plans(
        &self,
        supplies: impl Fn(&Module) -> bool,
        is_preferred: impl Fn(&Module) -> bool,
    ) -> Vec<Plan> {
        let (preferred, others): (Vec<_>, Vec<_>) =
            self.all().iter().partition(|it| is_preferred(it));
        let by_name = |modules: Vec<&Rc<Module>>| {
            let mut names: BTreeMap<String, Vec<Rc<Module>>> = BTreeMap::new();
            for module in
                modules.into_iter().filter(|it| self.start.tree.has_time() && supplies(it))
            {
                names.entry(module.short_name().to_owned()).or_default().push(module.clone());
            }
            Some(names).filter(|it| !it.is_empty())
        };
        let names = by_name(preferred).or_else(|| by_name(others)).unwrap_or_default();
        let (steps, at) = self.with_new_load(Vec::new());
        let plans = names.values().filter_map(|it| Planner(&self.start).best(it, &steps, at));
        plans.take(MAX_PLANS).collect()
    }

    /// An observation, if time ran out before all modules were looked at.
    pub fn caveat(&self) -> Option<String> {
        self.start
            .tree
            .was_cut
            .get()
            .then(|| "there was no time to look at every module".to_owned())
    }

    /// Later plans build on this one.
    pub fn adopt(&mut self, plan: &Plan) {
        self.steps.clone_from(&plan.steps);
    }

    /// What the adopted plans change. `None` if the script is not known.
    pub fn changes(&self) -> Option<Changes> {
        Changes::of(&self.steps, self.scene)
    }

    fn session_before(&self, command: usize) -> Session {
        self.start.after(&self.steps[..self.count_before(command)])
    }

    fn count_before(&self, command: usize) -> usize {
        self.steps.partition_point(|it| {
            it.command < command || it.command == command && it.action.is_planned()
        })
    }

    /// The steps with one more load, and its index. It follows the script's other module commands.
    /// With none, it precedes any activation, whose programs it must not hide.
    fn with_new_load(&self, requests: Vec<String>) -> (Vec<Step>, usize) {
        let commands = &self.scene.job.commands;
        let failed = self.scene.command_index();
        let end = failed.unwrap_or(commands.len());
        let at = self.count_before(end);
        let activates =
            |it: &usize| commands[*it].words.iter().any(|it| it.basename() == "activate");
        let command = match self.steps[..at].last() {
            Some(last) if last.action.is_planned() => Some(last.command),
            Some(last) => {
                let statement = commands[last.command].place.statement;
                (last.command..end).find(|&it| commands[it].place.statement != statement)
            }
            None => (0..end).find(activates),
        };
        let first_to_run = || commands.iter().position(|it| !it.words.is_empty());
        let command = command.or(failed).or_else(first_to_run).unwrap_or(0);
        let mut steps = self.steps.clone();
        steps.insert(at, Step { command, action: Action::Load { written: None, requests } });
        (steps, at)
    }
}
