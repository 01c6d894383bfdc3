//! Answers an entry's questions about this machine. Probes only read: they run no program that the
//! log, the script or the project names. docs/probes.md lists them.

mod binary;
mod branch;
mod changes;
mod conda;
mod conventions;
mod declared;
mod definition;
mod environments;
mod file;
mod job_shell;
mod modules;
mod near;
mod origin;
mod program;
mod project;
mod python;
mod r;
mod scene;
mod script_line;
mod settings;
mod software;
mod source;
mod spelling;
mod storage;
mod supplier;
mod unclosed;
mod usage;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slurmdoc_index::template::Scope;
use slurmdoc_index::{Entry, ProbeCall};

pub use changes::Since;
pub use scene::{Failure, Scene};
pub use script_line::failed_line;
pub use software::Software;

use crate::facts::{Frame, SourceLine};
use crate::report::Change;

/// For all of a report's probes together.
const DEFAULT_SECONDS: u64 = 1;

/// A probe's name and its arguments, as an entry writes them under `probe:`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Query {
    Binary(binary::Query),
    Crash(binary::crash::Query),
    Executable(program::Query),
    Modulefile(modules::load::Query),
    Modules(modules::system::Query),
    Conda(conda::Query),
    Environment(python::activation::Query),
    Python(python::Query),
    R(r::Query),
    Declared(declared::Query),
    Definition(definition::Query),
    File(file::Query),
    Origin(origin::Query),
    Settings(settings::Query),
    Source(source::Query),
    Storage(storage::Query),
    Spelling(spelling::Query),
    Unclosed(unclosed::Query),
    Usage(usage::Query),
}

impl Query {
    fn probe(&self) -> Probe<'_> {
        match self {
            Query::Binary(query) => Probe::new(query, binary::look),
            Query::Crash(query) => Probe::new(query, binary::crash::look),
            Query::Executable(query) => Probe::new(query, program::look),
            Query::Modulefile(query) => Probe::new(query, modules::load::look),
            Query::Modules(query) => Probe::new(query, modules::system::look),
            Query::Conda(query) => Probe::new(query, conda::look),
            Query::Environment(query) => Probe::new(query, python::activation::look),
            Query::Python(query) => Probe::new(query, python::look),
            Query::R(query) => Probe::new(query, r::look),
            Query::Declared(query) => Probe::new(query, declared::look),
            Query::Definition(query) => Probe::new(query, definition::look),
            Query::File(query) => Probe::new(query, file::look),
            Query::Origin(query) => Probe::new(query, origin::look),
            Query::Settings(query) => Probe::new(query, settings::look),
            Query::Storage(query) => Probe::new(query, storage::look),
            Query::Source(query) => Probe::new(query, source::look),
            Query::Spelling(query) => Probe::new(query, spelling::look),
            Query::Unclosed(query) => Probe::new(query, unclosed::look),
            Query::Usage(query) => Probe::new(query, usage::look),
        }
    }

    /// The others can make do with the log and the script, and so may be asked about anyone's job.
    fn looks_at_machine(&self) -> bool {
        !matches!(self, Query::Settings(_) | Query::Spelling(_) | Query::Usage(_))
    }

    /// Arguments whose values are unknown are left out.
    fn of(call: &ProbeCall, scope: &Scope) -> Result<Query, serde_json::Error> {
        let known = call.arguments.iter().filter_map(|(name, it)| Some((name, it.value(scope)?)));
        let arguments: BTreeMap<_, _> = known.map(|(name, it)| (name, it.to_string())).collect();
        serde_json::from_value(json!({ &call.probe: arguments }))
    }
}

/// The schema of the facts that `call` gives, or what is wrong with the call.
pub fn schema_of(call: &ProbeCall, generator: &mut SchemaGenerator) -> Result<Schema, String> {
    let arguments: BTreeMap<_, _> = call.arguments.iter().map(|(name, _)| (name, "")).collect();
    let query = serde_json::from_value::<Query>(json!({ &call.probe: arguments }));
    query.map(|it| (it.probe().schema)(generator)).map_err(|error| format!("bad probe: {error}"))
}

type Look<'a> = Box<dyn Fn(&Scene) -> Option<Answer> + 'a>;

/// A query with the function that answers it.
struct Probe<'a> {
    look: Look<'a>,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

impl<'a> Probe<'a> {
    fn new<Arguments, Facts: Serialize + JsonSchema>(
        query: &'a Arguments,
        look: impl Fn(&Arguments, &Scene) -> Option<Seen<Facts>> + 'a,
    ) -> Probe<'a> {
        let look = Box::new(move |scene: &Scene| look(query, scene).map(Answer::of));
        Probe { look, schema: Facts::json_schema }
    }
}

/// What a probe found: facts for the entry, and the same in sentences for the user.
#[derive(Clone)]
struct Seen<Facts> {
    facts: Facts,
    observations: Vec<String>,
}

/// For an observation: `a, b and c`, or the first few and how many more.
fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 4;
    let mut names: Vec<String> = names.iter().map(|it| it.as_ref().to_owned()).collect();
    if names.len() > SHOWN + 1 {
        let more = names.split_off(SHOWN).len();
        names.push(format!("{more} more"));
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

type Answer = Seen<Value>;

impl Answer {
    fn of(seen: Seen<impl Serialize>) -> Answer {
        Seen { facts: json!(seen.facts), observations: seen.observations }
    }
}

/// All that an answer depends on. `check --fix` asks again after each change to the script.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    query: Query,
    script: u64,
    command: Option<usize>,
}

/// Asks the probes for one report, within their time.
pub struct Prober {
    may_look_at_machine: bool,
    time_left: Cell<Duration>,
    /// A check asks the same of many commands, and several checks ask the same of one.
    answers: RefCell<HashMap<Question, Option<Answer>>>,
}

impl Default for Prober {
    fn default() -> Prober {
        Prober::new(true)
    }
}

impl Prober {
    pub fn new(may_look_at_machine: bool) -> Prober {
        let seconds = crate::process::seconds_allowed("SLURMDOC_PROBE_TIMEOUT", DEFAULT_SECONDS);
        Prober {
            may_look_at_machine,
            time_left: Cell::new(Duration::from_secs(seconds)),
            answers: RefCell::default(),
        }
    }

    /// Adds to `scope` the facts of each of the entry's probes, and returns what they saw. A probe
    /// may use the facts of those before it.
    pub fn observe(&self, entry: &Entry, scene: &Scene, scope: &mut Scope) -> Vec<String> {
        let mut observations = Vec::new();
        for call in &entry.probes {
            let Ok(query) = Query::of(call, scope) else { continue };
            if let Some(answer) = self.answer(query, &call.probe, scene) {
                *scope = std::mem::take(scope).with(&call.probe, &answer.facts);
                observations.extend(answer.observations);
            }
        }
        observations
    }

    /// The lines around the failure's frame, and what else was seen in looking for them.
    pub fn source_lines(&self, scene: &Scene) -> (Vec<SourceLine>, Vec<String>) {
        let answer = self.answer(Query::Source(source::Query {}), "source", scene);
        answer.map_or_else(Default::default, |seen| {
            (Vec::deserialize(&seen.facts["excerpt"]).unwrap_or_default(), seen.observations)
        })
    }

    /// The place in the user's own code that the probe `origin` found, if `entry` asks for that.
    pub fn origin(&self, entry: &Entry, scene: &Scene, scope: &Scope) -> Option<Frame> {
        let call = entry.probes.iter().find(|it| it.probe == "origin")?;
        let answer = self.answer(Query::of(call, scope).ok()?, &call.probe, scene)?;
        origin::Origin::deserialize(answer.facts).ok().map(Frame::from)
    }

    /// Whether the user's own code prints the failure's line, and then exits with an error.
    pub fn exits_after(&self, scene: &Scene) -> bool {
        let look = |scene: &Scene| origin::look(&origin::Query::default(), scene);
        let seen = self.may_look_at_machine.then(|| self.in_time(scene, look));
        seen.flatten().flatten().is_some_and(|it| it.facts.exits)
    }

    fn answer(&self, query: Query, name: &str, scene: &Scene) -> Option<Answer> {
        if query.looks_at_machine() && !self.may_look_at_machine {
            return None;
        }
        let mut answers = self.answers.borrow_mut();
        let key = Question {
            query: query.clone(),
            script: scene.job.script_hash,
            command: scene.command_index(),
        };
        answers.entry(key).or_insert_with(|| self.ask(query, name, scene)).clone()
    }

    /// What has changed on disk since a run that worked. None, if there was no time to see.
    pub fn changes(&self, scene: &Scene, good: Since) -> Vec<Change> {
        let look = move |scene: &Scene| changes::look(scene, &good);
        self.may_look_at_machine.then(|| self.in_time(scene, look)).flatten().unwrap_or_default()
    }

    /// Where the user can get `name`, or with none all their environments. `None` if cut off.
    pub fn software(&self, scene: &Scene, name: Option<String>) -> Option<Software> {
        self.in_time(scene, move |scene| software::look(name.as_deref(), scene))
    }

    /// On a thread of its own, which is left behind if a mount hangs.
    fn in_time<T: Send + 'static>(
        &self,
        scene: &Scene,
        look: impl FnOnce(&Scene) -> T + Send + 'static,
    ) -> Option<T> {
        let (started, left) =
            (Instant::now(), Some(self.time_left.get()).filter(|it| !it.is_zero())?);
        let scene = scene.until(started + left);
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || drop(sender.send(look(&scene)))).ok()?;
        let answer = receiver.recv_timeout(left).ok();
        self.time_left.set(left.saturating_sub(started.elapsed()));
        answer
    }

    fn ask(&self, query: Query, name: &str, scene: &Scene) -> Option<Answer> {
        let answer = self.in_time(scene, move |scene| (query.probe().look)(scene));
        answer.unwrap_or_else(|| {
            let observation =
                format!("the {name} probe was cut off, so what it looks at is unknown");
            Some(Seen { facts: Value::Null, observations: vec![observation] })
        })
    }
}
