//! Runs one of Slurm's read-only commands, in a cleaned environment.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use crate::process::{self, Ended};

const DEFAULT_TIMEOUT: u64 = 20;
/// Variables with these prefixes filter or reformat the output.
const FILTERING: [&str; 6] = ["SACCT", "SSTAT_", "SCONTROL_", "SINFO_", "SQUEUE_", "SLURM_"];
/// These say where the cluster is and who we are.
const KEPT: [&str; 3] = ["SLURM_CONF", "SLURM_JWT", "SLURM_SACK_"];

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    Absent(&'static str),
    TimedOut(&'static str, u64),
    Failed(&'static str, String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absent(program) => write!(f, "{program} is not on the PATH"),
            Self::TimedOut(program, seconds) => write!(
                f,
                "{program} gave no answer in {seconds} s (SLURMDOC_TIMEOUT sets the wait)"
            ),
            Self::Failed(program, message) => write!(f, "{program} failed: {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// Access to the cluster. Making one runs nothing.
#[derive(Default)]
pub struct Slurm {
    /// Programs that hung, so that a dead daemon is waited for only once.
    hung: RefCell<Vec<&'static str>>,
    release: OnceCell<Option<u64>>,
}

impl Slurm {
    /// The release as a number: 2205 for 22.05.8.
    pub fn release(&self) -> Option<u64> {
        *self.release.get_or_init(|| {
            let text = self.output("sacct", &["--version"]).ok()?;
            let line = text.lines().rfind(|line| line.starts_with("slurm"))?;
            let mut parts = line.split_whitespace().nth(1)?.split('.');
            let mut number = || parts.next()?.parse::<u64>().ok().filter(|n| *n < 100);
            Some(number()? * 100 + number()?)
        })
    }

    /// `id` is asked because a static binary cannot use the site's name service.
    pub fn user_name(&self, uid: u32) -> Option<String> {
        let name = self.output("id", &["-nu", &uid.to_string()]).ok()?;
        Some(name.trim().to_owned()).filter(|name| !name.is_empty())
    }

    pub fn current_user(&self) -> String {
        let name = self.output("id", &["-nu"]).ok();
        let name = name.or_else(|| std::env::var("USER").ok());
        name.unwrap_or_default().trim().to_owned()
    }

    pub(super) fn output(&self, program: &'static str, args: &[&str]) -> Result<String, Error> {
        let mut text = String::new();
        self.each_line(program, args, |line| text.extend([line, "\n"]))?;
        Ok(text)
    }

    /// Streams the output, which for a large array is never held whole.
    pub(super) fn each_line(
        &self,
        program: &'static str,
        args: &[&str],
        visit: impl FnMut(&str),
    ) -> Result<(), Error> {
        let seconds = timeout();
        if self.hung.borrow().contains(&program) {
            return Err(Error::TimedOut(program, seconds));
        }
        match process::run(&mut command(program, args), Duration::from_secs(seconds), visit) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::Absent(program)),
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.hung.borrow_mut().push(program);
                Err(Error::TimedOut(program, seconds))
            }
            Err(error) => Err(Error::Failed(program, error.to_string())),
            Ok(Ended { status, .. }) if status.success() => Ok(()),
            Ok(Ended { status, stderr }) => {
                let last = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
                let message = last.map_or_else(|| status.to_string(), str::to_owned);
                Err(Error::Failed(program, message))
            }
        }
    }
}

fn timeout() -> u64 {
    let seconds = std::env::var("SLURMDOC_TIMEOUT").ok();
    seconds.and_then(|seconds| seconds.parse().ok()).unwrap_or(DEFAULT_TIMEOUT).clamp(1, 3600)
}

fn command(program: &str, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let has = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        if has(&FILTERING) && !has(&KEPT) {
            command.env_remove(&name);
        }
    }
    command
        .args(args)
        .env("LC_ALL", "C")
        .env("SLURM_TIME_FORMAT", "%s")
        .env("SLURM_BITSTR_LEN", "0");
    command
}
