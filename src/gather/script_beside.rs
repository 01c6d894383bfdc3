//! The batch script that wrote a log, where Slurm cannot be asked.

use std::collections::BTreeSet;
use std::env;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use regex::Regex;

use super::{files, log_paths, workplace};
use crate::input;
use crate::run::Workplace;
use crate::script::{Invocation, Script, ScriptFile, Submission, USUAL_FOLDERS};

/// A log is often in `logs/` or `logs/NAME/`.
const FOLDERS_ABOVE: usize = 2;
const SCRIPT_EXTENSIONS: [&str; 9] =
    ["", "sh", "bash", "sbatch", "slurm", "job", "sl", "sb", "batch"];
const MAX_LISTED: usize = 5000;
const MAX_OPENED: usize = 200;
const HEADER_BYTES: u64 = 4096;

/// The one script whose `--output` or `--error` names `log`. It also tells where the job ran, and
/// the log's name which job it was.
pub(super) fn find(log: &Path, place: &mut Workplace) -> Option<PathBuf> {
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
    let mut fitting = candidates.filter_map(|path| Some((fit(&path, &log)?, path)));
    let (found, path) = fitting.next().filter(|_| fitting.next().is_none())?;
    *place = Workplace { ended: place.ended, ..found };
    Some(log_paths::shortened(path))
}

fn possible_scripts(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let children = folder.read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let files = children.filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|it| it.path()).filter(|path| {
        let extension = path.extension().unwrap_or_default();
        SCRIPT_EXTENSIONS.iter().any(|known| extension == *known) && !files::is_log_name(path)
    })
}

/// Where the script was submitted, if it would have written `log`.
fn fit(path: &Path, log: &Path) -> Option<Workplace> {
    let mut header = Vec::new();
    input::open(path).ok()?.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
    memchr::memmem::find(&header, b"#SBATCH")?;
    let text = ScriptFile::read(path).ok()?.text;
    let submission = Submission::new(Script::parse("", text), Invocation::default());
    let name = submission.value("job-name").or(path.file_name()?.to_str())?;
    let default =
        if submission.value("array").is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
    let patterns = [submission.value("output").or(Some(default)), submission.value("error")];
    let log = log.to_str()?;
    patterns.into_iter().flatten().find_map(|pattern| {
        let parts = Path::new(pattern).components().filter(|part| *part != Component::CurDir);
        let pattern: PathBuf = parts.collect();
        let found = regex_of(&pattern, name)?.captures(log)?;
        // An absolute pattern does not tell where the job ran.
        let workdir = found.name("workdir").map(|it| Path::new(it.as_str())).or(path.parent())?;
        let chdir = submission.value("chdir").map(Path::new).filter(|it| it.is_absolute());
        let mut place = workplace::in_folder(chdir.unwrap_or(workdir));
        place.variables.insert("SLURM_JOB_NAME".to_owned(), name.to_owned());
        for (letter, variable) in NUMBERS {
            let value = found.name(&letter.to_string()).map(|it| it.as_str().to_owned());
            place.variables.extend(value.map(|value| (variable.to_owned(), value)));
        }
        Some(place)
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
