//! An array whose indices go beyond its inputs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use slurmdoc_index::read_text;

use super::mention::{self, Position};
use super::search::nearest;
use super::subject::{Role, Subject};
use crate::probe::near::{MAX_LISTED, names_in};
use crate::probe::{Scene, Seen};
use crate::script::Command;

pub(super) const INDEX: &str = "SLURM_ARRAY_TASK_ID";

/// The `--array` that has a task for each input, if this task is beyond them.
pub(super) fn range_of_inputs(subject: &Subject, scene: &Scene) -> Option<Seen<String>> {
    let task: u64 = scene.job.place.variables.get(INDEX)?.parse().ok()?;
    let array = scene.job.array.as_deref().filter(|_| subject.role != Role::Output)?;
    let (range, throttle) = array.split_at(array.find('%').unwrap_or(array.len()));
    let (low, high) = range.split_once('-')?;
    let (low, high): (u64, u64) = (low.parse().ok()?, high.parse().ok()?);
    let listed = || {
        scene
            .job
            .commands
            .iter()
            .find_map(|it| lines_of_list(it, scene).or_else(|| items_of_array(it, scene)))
    };
    let (inputs, what) =
        listed().or_else(|| numbered_siblings(subject.path.as_ref()?, task, scene))?;
    let (first, last) = (*inputs.start(), *inputs.end());
    // Counting from 0 for 1, or from 1 for 0, also leaves an input out.
    let is_shifted = high.checked_sub(low)? == last.checked_sub(first)? && low.abs_diff(first) == 1;
    let (low, high) = if is_shifted { (first, last) } else { (low.max(first), high.min(last)) };
    (!inputs.contains(&task) && low < high).then(|| Seen {
        facts: format!("{low}-{high}{throttle}"),
        observations: vec![format!(
            "{what} only for the indices {first} to {last}, and this is task {task} of {range}"
        )],
    })
}

type Inputs = (RangeInclusive<u64>, String);

/// `chunk_1` to `chunk_3` for `chunk_4`, if there is no gap.
fn numbered_siblings(path: &Path, task: u64, scene: &Scene) -> Option<Inputs> {
    let folder = nearest(path);
    let name = path.iter().nth(folder.iter().count())?.to_str()?;
    let names = Some(names_in(folder)).filter(|it| it.len() < MAX_LISTED)?;
    let is_digit = |c: char| c.is_ascii_digit();
    name.match_indices(&task.to_string()).find_map(|(at, digits)| {
        let (before, after) = (name[..at].trim_end_matches('0'), &name[at + digits.len()..]);
        (!before.ends_with(is_digit) && !after.starts_with(is_digit)).then_some(())?;
        let number = |it: &String| it.strip_prefix(before)?.strip_suffix(after)?.parse().ok();
        let numbers: BTreeSet<u64> = names.iter().filter_map(number).collect();
        let (first, last) = (*numbers.first()?, *numbers.last()?);
        let what =
            format!("{}{after} exists", super::shown(&folder.join(format!("{before}N")), scene));
        (last - first == numbers.len() as u64 - 1).then_some((first..=last, what))
    })
}

/// `$(sed -n "${SLURM_ARRAY_TASK_ID}p" list)`, and the same with awk.
fn lines_of_list(command: &Command, scene: &Scene) -> Option<Inputs> {
    let code = &scene.job.script_text[command.span.clone()];
    let picks_line = match command.without_launchers().first()?.basename() {
        "sed" => true,
        "awk" => code.contains("NR"),
        _ => false,
    };
    (picks_line && command.place.captured && code.contains(INDEX) && !code.contains(['+', '(']))
        .then_some(())?;
    let mentions = mention::mentions(command);
    let list = mentions
        .iter()
        .filter(|it| it.position != Position::Program)
        .find_map(|it| it.path(scene).filter(|it| it.is_file()))?;
    let lines = read_text(&list).ok()?.trim_end().lines().count() as u64;
    Some((1..=lines, format!("{} has a line", super::shown(&list, scene))))
}

/// `inputs=(a b data/*.txt)`, used as `${inputs[$SLURM_ARRAY_TASK_ID]}`.
fn items_of_array(command: &Command, scene: &Scene) -> Option<Inputs> {
    let (name, value) = command.assigns.first()?;
    let items = value
        .strip_prefix('(')?
        .strip_suffix(')')
        .filter(|it| !it.contains(['$', '`', '{', '?', '[', '"', '\'', '#']))?;
    let text = scene.job.script_text.replace(['$', '{', '}'], "");
    (text.contains(&format!("{name}[{INDEX}]")) && !text.contains(&format!("{name}+=")))
        .then_some(())?;
    let count = |item: &str| {
        let Some((before, after)) = item.split_once('*') else { return Some(1) };
        let (folder, start) = before.rsplit_once('/').unwrap_or((".", before));
        let folder =
            mention::resolve(folder, mention::folder_of(command, scene).as_deref(), scene)?;
        let fits = |it: &&String| {
            it.strip_prefix(start).is_some_and(|it| it.ends_with(after)) && !it.starts_with('.')
        };
        Some(names_in(&folder).iter().filter(fits).count() as u64).filter(|it| *it > 0)
    };
    let count: u64 = items.split_whitespace().map(count).sum::<Option<_>>()?;
    Some((0..=count.checked_sub(1)?, format!("the list {name} has an item")))
}
