//! The numbers that decide how much a job needs, such as its batch size, and where they are set.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conventions::CONVENTIONS;
use super::{Scene, Seen, file, source};

const MAX_FILES: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Setting {
    name: String,
    value: u64,
    file: String,
    line: usize,
    /// How many lines of the file set it.
    count: usize,
}

enum Stated {
    Not,
    Once(Setting),
    /// With several values, or one that is computed. What a later source says may then be overruled.
    Unclearly,
}

struct Source {
    name: String,
    text: String,
    is_shell: bool,
}

pub(super) fn look(_: &Query, scene: &Scene) -> Option<Seen<BTreeMap<String, Setting>>> {
    let sources = sources(scene);
    let find = |(kind, names): (&String, &String)| {
        let pattern = CONVENTIONS.code.sets.replace("NAME", names);
        let pattern = Regex::new(&pattern).ok()?;
        match sources.iter().map(|it| stated(&pattern, it)).find(|it| !matches!(it, Stated::Not))? {
            Stated::Once(setting) => Some((kind.clone(), setting)),
            _ => None,
        }
    };
    let facts = CONVENTIONS.settings.iter().filter_map(find).collect();
    Some(Seen { facts, observations: Vec::new() })
}

/// Each overrules those after it: the script, the files that it names, and those of the traceback.
fn sources(scene: &Scene) -> Vec<Source> {
    let job = &scene.job;
    let commands = scene.command().map_or(&job.commands[..], std::slice::from_ref);
    let named = commands.iter().flat_map(|command| {
        let words = command.words.iter().filter_map(|it| it.text.rsplit('=').next());
        words.filter_map(|it| scene.locate(it, command))
    });
    let mut files: Vec<PathBuf> = named.collect();
    let is_program = |it: &PathBuf| it.extension().is_some_and(|it| it == "py");
    files.sort_by_key(is_program);
    let lines = scene.failure.iter().flat_map(|it| &it.lines);
    let frames = lines.filter_map(|it| it.strip_prefix("File \"")?.split('"').next());
    let frames = frames.filter(|it| !it.contains("-packages/"));
    files.extend(frames.filter_map(|it| file::resolve(it, scene.directory().as_deref(), scene)));

    let is_text = |it: &PathBuf| {
        CONVENTIONS.source.is_in(&it.to_string_lossy())
            || it.extension().is_some_and(|it| it == "json")
    };
    let read = |path: PathBuf| {
        let is_shell = path.extension().is_some_and(|it| it == "sh");
        Some(Source { text: source::text_of(&path)?, name: file::shown(&path, scene), is_shell })
    };
    let files = files.into_iter().filter(|it| scene.may_read_files() && is_text(it));
    let script =
        Source { name: job.script_name.clone(), text: job.script_text.clone(), is_shell: true };
    let files = files.filter(|it| file::is_small(it)).take(MAX_FILES).filter_map(read);
    std::iter::once(script).chain(files).collect()
}

fn stated(pattern: &Regex, source: &Source) -> Stated {
    let lines: Vec<&str> = source.text.lines().collect();
    let (mut given, mut defaults, mut is_computed) = (Vec::new(), Vec::new(), false);
    for at in (0..lines.len()).filter(|&at| !CONVENTIONS.code.is_filler(lines[at].trim())) {
        let statement = lines[source::statement(&lines, at)].join(" ");
        let starts_here =
            |it: &regex::Captures| it.get(0).is_some_and(|it| it.start() < lines[at].len());
        for found in pattern.captures_iter(&statement).filter(starts_here) {
            let list = if found.name("default").is_some() { &mut defaults } else { &mut given };
            match found["value"].parse() {
                Ok(value) => list.push(Setting {
                    name: found["name"].to_owned(),
                    value,
                    file: source.name.clone(),
                    line: at + 1,
                    count: 1,
                }),
                Err(_) => is_computed |= source.is_shell,
            }
        }
    }
    // A program with an option for it passes that on, whatever its functions' own defaults are.
    let mut all = if defaults.is_empty() { given } else { defaults };
    match all.first().map(|first| all.iter().all(|it| it.value == first.value)) {
        Some(true) => Stated::Once(Setting { count: all.len(), ..all.swap_remove(0) }),
        None if !is_computed => Stated::Not,
        _ => Stated::Unclearly,
    }
}
