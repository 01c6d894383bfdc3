//! Files that a missing path may have been meant for.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::mention::resolve;
use super::subject::Subject;
use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::probe::near::{self, names_in};
use crate::script::USUAL_FOLDERS;

const MAX_SLIPS: usize = 2;
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 300;
/// A folder with more names holds data, and what is below it is not searched.
const MAX_NAMES: usize = 1000;
const FOLDERS_ABOVE: usize = 2;

/// The longest start of `path` that exists.
pub fn nearest(path: &Path) -> &Path {
    path.ancestors().find(|it| it.exists()).unwrap_or(path)
}

/// The paths that exist, and differ from `path` by slips in the names of its parts.
pub(super) fn respelt(path: &Path) -> Vec<PathBuf> {
    with_slips(path, MAX_SLIPS)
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

/// Every file of the same name in the project, and below what exists of the path itself.
pub(super) fn namesakes(path: &Path, scene: &Scene) -> Vec<PathBuf> {
    let Some(name) = path.file_name() else { return Vec::new() };
    let workdir = &*scene.job.place.workdir;
    let is_too_wide =
        |it: &Path| it.iter().count() <= 3 || scene.home().is_some_and(|home| home.starts_with(it));
    let is_project = |it: &&Path| {
        it.join(".git").exists() || USUAL_FOLDERS.iter().any(|name| it.join(name) == workdir)
    };
    let script_folder = script_folder(scene);
    let project = workdir.ancestors().take(1 + FOLDERS_ABOVE).find(is_project).unwrap_or(workdir);
    let roots = [nearest(path), workdir, project].into_iter().chain(script_folder.as_deref());
    // A home is only glanced at, and what lies above one not even that.
    let roots = roots.filter(|it| !is_too_wide(it) || *it == workdir || Some(*it) == scene.home());
    let depth = |it: &Path| if is_too_wide(it) { 1 } else { MAX_DEPTH };
    let mut queue: VecDeque<(PathBuf, usize)> =
        roots.map(|it| (it.to_owned(), depth(it))).collect();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some((folder, depth)) = queue.pop_front().filter(|_| seen.len() < MAX_FOLDERS) {
        if !seen.insert(folder.clone()) || folder.join("pyvenv.cfg").exists() {
            continue;
        }
        found.extend(Some(folder.join(name)).filter(|it| it.exists()));
        let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_NAMES);
        let children = children.take_while(|_| depth > 0).filter(|it| {
            it.file_type()
                .is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && it.path().is_dir())
                && !CONVENTIONS.not_searched.is_in(&it.file_name().to_string_lossy())
        });
        queue.extend(children.map(|it| (it.path(), depth - 1)));
    }
    let mut real = BTreeSet::new();
    found.retain(|it| real.insert(it.canonicalize().ok()));
    found.sort();
    found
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
    ends_alike || is_deeper || is_higher
}
