//! The batch script that wrote a log, where Slurm cannot be asked.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::fs::DirEntry;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use regex::Regex;

use super::script_traces::Traces;
use super::{files, log_paths, workplace};
use crate::input;
use crate::log::Digest;
use crate::run::Workplace;
use crate::script::{Invocation, Script, ScriptFile, Submission, USUAL_FOLDERS};

/// A log is often in `logs/` or `logs/NAME/`.
const FOLDERS_ABOVE: usize = 2;
const SCRIPT_EXTENSIONS: [&str; 9] =
    ["", "sh", "bash", "sbatch", "slurm", "job", "sl", "sb", "batch"];
const LOG_FOLDERS: [&str; 6] = ["log", "logs", "out", "outs", "err", "errors"];
const MAX_LISTED: usize = 5000;
const MAX_FOLDERS: usize = 40;
const MAX_OPENED: usize = 200;
const HEADER_BYTES: u64 = 4096;
/// Of the names in a script that is far from a log with Slurm's own name, the log must repeat so many.
const MIN_REPEATED: usize = 3;

/// A script that would have written the log.
struct Suspect {
    path: PathBuf,
    text: String,
    /// Where it was submitted.
    place: Workplace,
    /// Only its job's name or the log's own fits: the log was named on the command line, or moved.
    is_by_name: bool,
    /// It does not leave the log's name to Slurm.
    names_its_log: bool,
    is_place_guessed: bool,
}

/// The one script whose `--output`, `--error` or job name fits `log`. It also tells where the job
/// ran, and the log's name which job it was.
pub(super) fn find(log: &Path, printed: &[Digest], place: &mut Workplace) -> Option<PathBuf> {
    let found = script_of(log, printed, place);
    let above =
        place.workdir.parent().filter(|_| found.is_none() && holds_only_logs(&place.workdir));
    if let Some(above) = above {
        *place = Workplace { ended: place.ended, ..workplace::in_folder(above) };
    }
    found
}

/// Jobs write to such a folder from the one above it.
fn holds_only_logs(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split(['-', '_', '.']).any(|word| LOG_FOLDERS.contains(&word))
}

fn script_of(log: &Path, printed: &[Digest], place: &mut Workplace) -> Option<PathBuf> {
    let log = place.workdir.join(log.file_name()?);
    let home = env::var_os("HOME").map(PathBuf::from);
    let above = log.ancestors().skip(1).take(1 + FOLDERS_ABOVE);
    // The folder that holds every home, and those above it, are no part of a project.
    let above =
        above.filter(|it| home.as_ref().is_none_or(|home| home == it || !home.starts_with(it)));
    let roots: BTreeSet<PathBuf> = above.map(Path::to_owned).chain(env::current_dir()).collect();
    let folders: BTreeSet<PathBuf> = roots
        .iter()
        .flat_map(|root| USUAL_FOLDERS.iter().chain(&[""]).map(|name| root.join(name)))
        .collect();
    let candidates = folders.iter().flat_map(|folder| possible_scripts(folder)).take(MAX_OPENED);
    let mut suspects: Vec<Suspect> = candidates.filter_map(|path| fit(&path, &log)).collect();
    // The wider search is worth its time only where there is something to explain.
    let has_errors = printed.iter().any(|it| !it.hits.is_empty());
    let traces = LazyCell::new(|| Traces::in_logs(printed));
    let is_belied = |it: &Suspect| has_errors && traces.belie(&it.text);
    if has_errors && suspects.iter().all(is_belied) {
        let others = project_folders(&log, home.as_deref()).into_iter();
        let others = others.filter(|it| !folders.contains(it));
        let candidates = others.flat_map(|it| possible_scripts(&it).collect::<Vec<_>>());
        let far = candidates.take(MAX_OPENED).filter_map(|path| fit(&path, &log));
        suspects.extend(far.filter(|it| {
            it.names_its_log
                || traces.confirm(&it.text)
                || !is_belied(it) && traces.repeated(&it.text).len() >= MIN_REPEATED
        }));
    }
    if suspects.len() > 1 && suspects.iter().any(|it| traces.confirm(&it.text)) {
        suspects.retain(|it| traces.confirm(&it.text));
    }
    if suspects.iter().any(|it| !it.is_by_name) {
        suspects.retain(|it| !it.is_by_name);
    }
    suspects.first()?;
    // A job is more often submitted beside its script than from anywhere else.
    let is_at_home = |it: &Suspect| it.path.parent() == Some(&it.place.workdir);
    let only = |is_it: &dyn Fn(&Suspect) -> bool| {
        let mut all = suspects.iter().enumerate().filter(|(_, it)| is_it(it));
        all.next().filter(|_| all.next().is_none()).map(|(at, _)| at)
    };
    let is_namesake = |it: &Suspect| it.path.file_name() == suspects[0].path.file_name();
    let chosen = (only(&|_| true).or_else(|| borne_out(&suspects, &traces)))
        .or_else(|| only(&is_at_home).filter(|_| suspects.iter().all(is_namesake)))?;
    let mut found = suspects.swap_remove(chosen);
    if let Some(folder) = found.is_place_guessed.then(|| folder_of_paths(&found)).flatten() {
        let mut there = workplace::in_folder(&folder);
        found.place.variables.extend(std::mem::take(&mut there.variables));
        found.place.workdir = there.workdir;
    }
    // A script that has changed since still tells where the job ran.
    let is_as_run = !is_belied(&found);
    *place = Workplace { ended: place.ended, ..found.place };
    is_as_run.then(|| log_paths::shortened(found.path))
}

/// The script's folder or one above it, from which most of its relative paths exist.
fn folder_of_paths(script: &Suspect) -> Option<PathBuf> {
    let code = script.text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let words = code.take_while(|line| !line.starts_with("cd ")).flat_map(str::split_whitespace);
    let is_path = |it: &&str| it.len() > 3 && it.contains('.') && !it.starts_with('/');
    let paths: Vec<&str> = words.filter(is_path).take(MAX_OPENED).collect();
    let folders = script.place.workdir.ancestors().take(1 + FOLDERS_ABOVE);
    let found =
        |folder: &&Path| Reverse(paths.iter().filter(|it| folder.join(it).is_file()).count());
    folders.min_by_key(found).map(Path::to_owned)
}

/// The folders up to two levels below the current one, if that holds `log` and is no home.
fn project_folders(log: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let is_project = |it: &PathBuf| {
        log.starts_with(it) && it.iter().count() > 3 && home.is_none_or(|own| !own.starts_with(it))
    };
    let below = |folders: &[PathBuf]| {
        let listed = folders.iter().flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        let is_open = |it: &DirEntry| {
            it.file_type().is_ok_and(|kind| kind.is_dir())
                && !it.file_name().as_encoded_bytes().starts_with(b".")
        };
        listed.take(MAX_LISTED).filter(is_open).take(MAX_FOLDERS).map(|it| it.path()).collect()
    };
    let near: Vec<PathBuf> = below(env::current_dir().ok().filter(is_project).as_slice());
    let far: Vec<PathBuf> = below(&near);
    [near, far].concat()
}

/// What is left of an absolute `pattern` when the project has been moved: its file name, if
/// `log` lies beside the script or in a folder of the same name.
fn moved_tail(pattern: &str, log: &Path, script: &Path) -> Option<String> {
    let pattern = Path::new(pattern);
    let folder = pattern.parent().filter(|it| it.is_absolute() && !it.exists())?;
    let is_in_place =
        folder.file_name() == log.parent()?.file_name() || log.parent() == script.parent();
    Some(pattern.file_name().filter(|_| is_in_place)?.to_str()?.to_owned())
}

/// The script of which the log repeats more than of any other, and all that it repeats of those.
fn borne_out(suspects: &[Suspect], traces: &Traces) -> Option<usize> {
    let repeated: Vec<_> = suspects.iter().map(|it| traces.repeated(&it.text)).collect();
    let (best, most) = repeated.iter().enumerate().max_by_key(|(_, it)| it.len())?;
    let outdone = repeated.iter().filter(|it| it.len() < most.len() && it.is_subset(most));
    (outdone.count() == suspects.len() - 1).then_some(best)
}

fn possible_scripts(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let files = children.filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|it| it.path()).filter(|path| {
        let extension = path.extension().unwrap_or_default();
        SCRIPT_EXTENSIONS.iter().any(|known| extension == *known) && !files::is_log_name(path)
    })
}

fn fit(path: &Path, log: &Path) -> Option<Suspect> {
    let mut header = Vec::new();
    input::open(path).ok()?.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
    memchr::memmem::find(&header, b"#SBATCH")?;
    let text = ScriptFile::read(path).ok()?.text;
    let submission = Submission::new(Script::parse("", text.clone()), Invocation::default());
    let name = submission.value("job-name").or(path.file_name()?.to_str())?;
    let default =
        if submission.value("array").is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
    let patterns = [submission.value("output").or(Some(default)), submission.value("error")];
    let extension = log.extension().and_then(|it| it.to_str()).unwrap_or_default();
    let by_name = ["", "_%j", "-%j", ".%j"].map(|id| format!("%x{id}.{extension}"));
    let by_name = by_name.iter().filter(|_| submission.value("job-name").is_some());
    let moved = patterns.iter().flatten().filter_map(|it| moved_tail(it, log, path));
    let moved: Vec<String> = moved.collect();
    let is_named = |pattern: &str| pattern != default;
    let patterns = patterns.into_iter().flatten().map(|it| (it, false));
    let log = log.to_str()?;
    let loose = moved.iter().chain(by_name.filter(|_| log.contains(name)));
    patterns.chain(loose.map(|it| (&**it, true))).find_map(|(pattern, is_by_name)| {
        let names_its_log = is_named(pattern);
        let parts = Path::new(pattern).components().filter(|part| *part != Component::CurDir);
        let pattern: PathBuf = parts.collect();
        let found = regex_of(&pattern, name)?.captures(log)?;
        // Neither an absolute pattern nor a name tells where the job ran.
        let workdir = found.name("workdir").filter(|_| !is_by_name);
        let is_place_guessed = workdir.is_none() && submission.value("chdir").is_none();
        let workdir = workdir.map(|it| Path::new(it.as_str())).or(path.parent())?;
        let chdir = submission.value("chdir").map(Path::new).filter(|it| it.is_absolute());
        let mut place = workplace::in_folder(chdir.unwrap_or(workdir));
        place.variables.insert("SLURM_JOB_NAME".to_owned(), name.to_owned());
        for (letter, variable) in NUMBERS {
            let value = found.name(&letter.to_string()).map(|it| it.as_str().to_owned());
            place.variables.extend(value.map(|value| (variable.to_owned(), value)));
        }
        Some(Suspect {
            path: path.to_owned(),
            text: text.clone(),
            place,
            is_by_name,
            names_its_log,
            is_place_guessed,
        })
    })
}

const NUMBERS: [(char, &str); 3] =
    [('j', "SLURM_JOB_ID"), ('A', "SLURM_ARRAY_JOB_ID"), ('a', "SLURM_ARRAY_TASK_ID")];

fn regex_of(pattern: &Path, job_name: &str) -> Option<Regex> {
    let mut parts = pattern.to_str()?.split('%');
    let mut regex = if pattern.is_absolute() { "^" } else { "^(?<workdir>.*)/" }.to_owned();
    regex += &regex::escape(parts.next()?);
    for part in parts {
        let mut letters = part.trim_start_matches(|c: char| c.is_ascii_digit()).chars();
        regex += &match letters.next()? {
            'x' => regex::escape(job_name),
            letter @ ('j' | 'A' | 'a') if !regex.contains(&format!("(?<{letter}>")) => {
                format!("0*(?<{letter}>[0-9]+)")
            }
            _ => "[^/]+".to_owned(),
        };
        regex += &regex::escape(letters.as_str());
    }
    Regex::new(&(regex + "$")).ok()
}
