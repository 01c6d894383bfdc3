//! Files that a missing path may have been meant for.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::mention::resolve;
use super::subject::Subject;
use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::probe::near::{self, names_in};
use crate::probe::project;

const MAX_SLIPS: usize = 2;
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 300;
/// A folder with more names holds data, and what is below it is not searched.
const MAX_NAMES: usize = 1000;
const FOLDERS_ABOVE: usize = 2;
const MAX_SOURCES: usize = 400;
const MAX_SOURCE_BYTES: u64 = 256 << 10;

/// The longest start of `path` that exists.
pub fn nearest(path: &Path) -> &Path {
    path.ancestors().find(|it| it.exists()).unwrap_or(path)
}

/// The paths that exist, and differ from `path` by slips in the names of its parts.
pub(super) fn respelt(path: &Path) -> Vec<PathBuf> {
    let near = with_slips(path, MAX_SLIPS);
    if near.is_empty() { with_folder_in_name(path) } else { near }
}

/// `train/base.toml` for `train_base.toml`.
fn with_folder_in_name(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    let cuts = name.match_indices(['_', '-']).map(|(at, _)| (&name[..at], &name[at + 1..]));
    let paths = cuts.filter(|it| !it.0.is_empty()).map(|it| path.with_file_name(it.0).join(it.1));
    paths.filter(|it| it.is_file()).collect()
}

fn with_slips(path: &Path, slips: usize) -> Vec<PathBuf> {
    if path.exists() {
        return vec![path.to_owned()];
    }
    let folder = nearest(path);
    let mut rest = path.iter().skip(folder.iter().count());
    let Some(name) = rest.next().and_then(|it| it.to_str()).filter(|_| slips > 0) else {
        return Vec::new();
    };
    let names = names_in(folder);
    let mut near = near::plausible(name, &names);
    near.extend(names.into_iter().filter(|it| is_same_format(name, it) || is_untrimmed(name, it)));
    near.sort();
    near.dedup();
    let joined = |name: &String| {
        folder.iter().chain([name.as_ref()]).chain(rest.clone()).collect::<PathBuf>()
    };
    near.iter().flat_map(|name| with_slips(&joined(name), slips - 1)).collect()
}

/// `a.yml` and `a.yaml`, or `a.csv` and `a.csv.csv`.
fn is_same_format(written: &str, name: &str) -> bool {
    let stem = |name: &str, group: &[String]| {
        group.iter().find_map(|it| Some(name.strip_suffix(&**it)?.strip_suffix('.')?.to_owned()))
    };
    let agree =
        |group: &Vec<String>| stem(written, group).is_some_and(|it| Some(it) == stem(name, group));
    let is_doubled = |long: &str, short: &str| {
        long.strip_prefix(short).is_some_and(|it| it.starts_with('.') && short.ends_with(it))
    };
    CONVENTIONS.same_format.iter().any(agree)
        || is_doubled(written, name)
        || is_doubled(name, written)
}

/// A comma or the like has slipped into the word.
fn is_untrimmed(written: &str, name: &str) -> bool {
    written.trim_end_matches([',', ';']) == name
}

/// The folders from which a relative path may have been meant, the likeliest first: that of the
/// submission, the script's, the failing source file's, and those above.
pub(super) fn starting_points(scene: &Scene) -> Vec<PathBuf> {
    let workdir = &scene.job.place.workdir;
    let frame = scene.failure.as_ref().and_then(|it| it.frame.as_ref());
    let source = frame.filter(|it| !it.is_in_batch_script());
    let source = source.and_then(|it| resolve(&it.file, scene.directory().as_deref(), scene));
    let source = source.filter(|it| it.is_file()).and_then(|it| Some(it.parent()?.to_owned()));
    let is_shared = |it: &Path| {
        it.iter().count() <= 2
            || scene.home().is_some_and(|home| home != it && home.starts_with(it))
    };
    let above = workdir.ancestors().skip(1).take(FOLDERS_ABOVE).filter(|it| !is_shared(it));
    let own = [Some(workdir.clone()), script_folder(scene), source];
    own.into_iter().flatten().chain(above.map(Path::to_owned)).collect()
}

pub(super) fn script_folder(scene: &Scene) -> Option<PathBuf> {
    resolve(scene.job.script_folder.as_ref()?.to_str()?, None, scene)
}

/// The folders of the project, and those below `start`, the highest first.
pub(super) fn folders<'a>(
    start: Option<&Path>,
    scene: &'a Scene,
) -> impl Iterator<Item = PathBuf> + use<'a> {
    let workdir = &*scene.job.place.workdir;
    let is_too_wide =
        |it: &Path| it.iter().count() <= 3 || scene.home().is_some_and(|home| home.starts_with(it));
    let (script_folder, top) = (script_folder(scene), project::top(scene));
    let moved = scene.relocation().map(|it| &*it.now);
    let roots = [start, Some(workdir), Some(&top), script_folder.as_deref(), moved];
    // A home is only glanced at, and what lies above one not even that.
    let roots = (roots.into_iter().flatten())
        .filter(|it| !is_too_wide(it) || *it == workdir || Some(*it) == scene.home());
    let depth = |it: &Path| if is_too_wide(it) { 1 } else { MAX_DEPTH };
    let mut queue: VecDeque<(PathBuf, usize)> =
        roots.map(|it| (it.to_owned(), depth(it))).collect();
    let mut seen = BTreeSet::new();
    let next = move || {
        let (folder, depth) = std::iter::from_fn(|| queue.pop_front())
            .find(|(it, _)| seen.insert(it.clone()) && !it.join("pyvenv.cfg").exists())?;
        let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_NAMES);
        let children = children.take_while(|_| depth > 0).filter(|it| {
            it.file_type()
                .is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && it.path().is_dir())
                && !CONVENTIONS.not_searched.is_in(&it.file_name().to_string_lossy())
        });
        queue.extend(children.map(|it| (it.path(), depth - 1)));
        Some(folder)
    };
    std::iter::from_fn(next).take(MAX_FOLDERS)
}

/// The project's files of code and settings.
pub fn sources(scene: &Scene) -> impl Iterator<Item = PathBuf> {
    let sources = folders(None, scene).flat_map(|folder| {
        let names = names_in(&folder).into_iter().filter(|it| CONVENTIONS.source.is_in(it));
        names.map(move |it| folder.join(it))
    });
    sources.take(MAX_SOURCES).take_while(|_| !scene.is_late()).filter(|it| is_small(it))
}

/// A larger file is data, whatever its name.
pub fn is_small(source: &Path) -> bool {
    source.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES)
}

/// Every file of the same name in the project, and below what exists of the path itself.
pub(super) fn namesakes(path: &Path, scene: &Scene) -> Vec<PathBuf> {
    let Some(name) = path.file_name() else { return Vec::new() };
    let mut real = BTreeSet::new();
    let all = folders(Some(nearest(path)), scene).map(|it| it.join(name));
    let mut found: Vec<PathBuf> =
        all.filter(|it| it.exists() && real.insert(it.canonicalize().ok())).collect();
    found.sort();
    found
}

/// How many parts two paths end in alike.
pub(super) fn common_tail(a: &Path, b: &Path) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// The programs beside `path` whose names are a shorter or a longer form of its own, as `eval.py`
/// is of `evaluate.py`.
pub(super) fn abbreviations(path: &Path) -> Vec<PathBuf> {
    const MIN_LETTERS: usize = 4;
    let (Some(folder), Some(stem)) = (path.parent(), path.file_stem()) else { return Vec::new() };
    let starts = |long: &str, short: &str| {
        let rest = long.strip_prefix(short).filter(|_| short.len() >= MIN_LETTERS);
        rest.is_some_and(|it| it.chars().all(char::is_lowercase))
    };
    let is_kin = |it: &PathBuf| {
        let (ours, theirs) = (stem.to_string_lossy(), it.file_stem().unwrap_or_default());
        let theirs = theirs.to_string_lossy();
        it.extension() == path.extension() && (starts(&ours, &theirs) || starts(&theirs, &ours))
    };
    let sources = names_in(folder).into_iter().filter(|it| CONVENTIONS.source.is_in(it));
    sources.map(|it| folder.join(it)).filter(is_kin).collect()
}

/// Whether `found` can only be `subject` in another place, and is not that of another sample, run
/// or version.
pub(super) fn is_plainly_moved(subject: &Subject, found: &Path, scene: &Scene) -> bool {
    let Some(path) = &subject.path else { return false };
    let shared = path.iter().zip(found).take_while(|(a, b)| a == b).count();
    let folders = |it: &Path| -> Vec<String> {
        let below = it.parent().into_iter().flatten().skip(shared);
        below.map(|it| it.to_string_lossy().into_owned()).collect()
    };
    let (written, real) = (folders(path), folders(found));
    let is_within = |few: &[String], many: &[String]| {
        let mut many = many.iter();
        few.iter().all(|it| many.any(|other| other == it))
    };
    let is_numbered = |it: &String| it.contains(|c: char| c.is_ascii_digit());
    let is_one_of_many = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let shape = |it: &str| it.replace(|c: char| c.is_ascii_digit(), "");
        let siblings = || folder.parent().map(names_in).unwrap_or_default();
        !written.contains(&name)
            && (CONVENTIONS.stand_in.is_in(&name)
                || is_numbered(&name)
                    && siblings().iter().any(|it| *it != name && shape(it) == shape(&name)))
    };
    let workdir = &scene.job.place.workdir;
    // As the path of the same project on another computer does.
    let ends_alike = !subject.is_relative()
        && !nearest(path).starts_with(workdir)
        && !path.parent().is_some_and(Path::exists)
        && found.strip_prefix(workdir).is_ok_and(|it| {
            path.ends_with(it)
                && (it.iter().count() > 1
                    || path.parent().and_then(Path::file_name) == workdir.file_name()
                    || shared <= 2)
        });
    let is_deeper = is_within(&written, &real)
        && !found.ancestors().skip(1).take(real.len()).any(is_one_of_many);
    let is_higher = is_within(&real, &written)
        && !path.parent().is_some_and(Path::exists)
        && !written.iter().any(|it| is_numbered(it) && !real.contains(it));
    // Code is not kept for each sample or run, as data is.
    let is_program = CONVENTIONS.source.is_in(&found.to_string_lossy())
        && !path.parent().is_some_and(Path::exists)
        && !found.ancestors().skip(1).take_while(|it| !workdir.starts_with(it)).any(is_one_of_many)
        && super::lacks_root(path);
    ends_alike || is_program || is_deeper || is_higher
}
