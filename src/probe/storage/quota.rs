//! Asks `quota`, `lfs` or the site's own command.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, io};

use super::usage::{Amount, share_of_time};
use super::{Allowance, device};
use crate::input::own_uid;
use crate::probe::Scene;
use crate::process;

const MAX_LINES: usize = 12;

/// Runs the commands within the probes' time, and keeps what the user should hear of them.
pub(super) struct Quotas<'a> {
    scene: &'a Scene,
    pub observations: Vec<String>,
}

impl<'a> Quotas<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Quotas { scene, observations: Vec::new() }
    }

    /// What the site's command prints is for the user to read.
    pub fn quote(&mut self, command: &str) -> Option<()> {
        let words = shlex::split(command)?;
        let (program, arguments) = words.split_first()?;
        let lines = self.output(program, arguments)?;
        self.observations.extend(lines.iter().map(|line| format!("{command}: {line}")));
        Some(())
    }

    /// The user's quota on the file system of `folder`.
    pub fn of_user(&mut self, folder: &Path) -> Option<Allowance> {
        let folder = folder.canonicalize().ok()?;
        let mount = folder.ancestors().take_while(|it| device(it) == device(&folder)).last()?;
        let (mount, uid) = (mount.to_str()?, own_uid().to_string());
        let questions: [(&str, &[&str]); 2] =
            [("lfs", &["quota", "-q", "-u", &uid, mount]), ("quota", &["-w", "-p", "-f", mount])];
        questions
            .into_iter()
            .find_map(|(program, words)| read(&self.output(program, words)?.join(" ")))
    }

    fn output(&mut self, program: &str, arguments: &[impl AsRef<str>]) -> Option<Vec<String>> {
        // A relative folder on PATH would lead to the project's own programs.
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|it| it.is_absolute());
        let mut command = Command::new(folders.map(|it| it.join(program)).find(|it| it.is_file())?);
        command.args(arguments.iter().map(AsRef::as_ref)).env("LC_ALL", "C").current_dir("/");
        let mut lines = Vec::new();
        let limit = share_of_time(self.scene, 2).saturating_duration_since(Instant::now());
        // The status is ignored: both tools fail when the user is over quota.
        let ended = process::run(&mut command, limit, |line| {
            if lines.len() < MAX_LINES && line.contains(char::is_alphanumeric) {
                lines.push(line.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        });
        if ended.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::TimedOut) {
            self.observations.push(format!("`{program}` was cut off, so your quota is unknown"));
        }
        ended.ok().map(|_| lines)
    }
}

/// Both print a row of KiB used, the soft and hard limits and a grace time, and the same for files.
fn read(output: &str) -> Option<Allowance> {
    let words: Vec<&str> = output.split_whitespace().collect();
    let number = |word: &str| word.trim_matches(['*', '[', ']']).parse::<u64>().ok();
    let columns = |row: &[&str]| {
        let (used, soft, hard) = (number(row[0])?, number(row[1])?, number(row[2])?);
        Some((used, if soft > 0 && (used >= soft || hard == 0) { soft } else { hard }))
    };
    let (space, files) = words.windows(8).find_map(|row| columns(row).zip(columns(&row[4..])))?;
    let amount = |kib: u64, files| Amount { bytes: kib.saturating_mul(1024), files };
    Some(Allowance { used: amount(space.0, files.0), limit: amount(space.1, files.1) })
}
