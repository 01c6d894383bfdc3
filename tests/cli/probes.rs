//! What slurmdoc finds by looking at the files of a user who is not root.

mod binaries;
mod definition;
mod files;
mod modules;
mod moved;
mod origin;
mod programs;
mod python;
mod r;
mod rules;
mod script;
mod settings;
mod software;
mod storage;

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::env::{Outcome, TestEnv};

const NOBODY: u32 = 65534;

/// A user with a home, who works in `~/project`.
pub struct User {
    env: TestEnv,
    /// Run by its descriptor, since the checkout may be closed to other users.
    binary: File,
}

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

impl User {
    pub fn new() -> User {
        let binary = File::open(env!("CARGO_BIN_EXE_slurmdoc")).unwrap();
        let user = User { env: TestEnv::new(), binary };
        fs::create_dir_all(user.path("")).unwrap();
        user
    }

    /// `name` is relative to the project, or starts with `~/`.
    pub fn path(&self, name: &str) -> PathBuf {
        match name.strip_prefix("~/") {
            Some(rest) => self.env.path("home").join(rest),
            None => self.env.path("home/project").join(name),
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &User {
        self.env.write(self.path(name), content);
        self
    }

    pub fn chmod(&self, name: &str, mode: u32) -> &User {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs as the user, who is given every file written so far. `PATH` is `~/bin`.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.env.path("home")).env("PATH", self.path("~/bin"));
        command.env("SLURMDOC_PROBE_TIMEOUT", "60");
        if is_root() {
            for entry in walkdir::WalkDir::new(self.env.path("")) {
                lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn slurmdoc(&self, args: &[&str]) -> Command {
        let mut command = self.program(format!("/proc/self/fd/{}", self.binary.as_raw_fd()));
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.slurmdoc(args))
    }

    /// Runs shell code in the project, with the system's commands. Standard error joins the output.
    pub fn shell(&self, code: &str) -> Outcome {
        let mut bash = self.program("/bin/bash");
        bash.env("PATH", "/usr/bin:/bin").env("SLURM_SUBMIT_DIR", self.path(""));
        Outcome::of(bash.args(["-c", &format!("exec 2>&1\n{code}")]))
    }

    /// Writes job.sh, whose `commands` start on line 3, and whose log is job.log.
    pub fn job(&self, commands: &str) -> &User {
        self.write("job.sh", format!("#!/bin/bash\n#SBATCH --output=job.log\n{commands}\n"))
    }

    /// Runs job.sh under the name that Slurm gives it, and returns what it wrote to job.log.
    pub fn submit(&self) -> String {
        self.write("~/.spool/job7/slurm_script", self.read("job.sh"));
        self.shell("bash ~/.spool/job7/slurm_script >job.log 2>&1");
        self.read("job.log")
    }

    /// The cause that `explain --fix` gives for job.log.
    pub fn fix(&self) -> Value {
        self.run(&["explain", "--fix", "--format", "json", "job.log"]).report()["cause"].clone()
    }

    /// Submits, takes the action that slurmdoc gives, and returns the log of a second run.
    pub fn repair(&self) -> String {
        let log = self.submit();
        let cause = self.fix();
        assert!(cause["action"].is_object(), "no action for {log}{cause:#}");
        for command in cause["action"]["commands"].as_array().unwrap() {
            let outcome = self.shell(command.as_str().unwrap());
            assert_eq!(outcome.status, 0, "{command}: {outcome:?}");
        }
        self.submit()
    }
}
