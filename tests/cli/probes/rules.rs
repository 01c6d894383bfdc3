//! When probes run, and when they do not.

use std::io::{Write, pipe};
use std::os::unix::fs::chown;
use std::process::Command;

use super::{User, is_root};
use crate::env::Outcome;

const EXPLAIN: [&str; 3] = ["explain", "--format", "json"];

/// A user whose job failed on a path that probes would put right.
fn with_failed_job() -> User {
    let user = User::new();
    user.write("data/counts.txt", "").job("cat Data/counts.txt").submit();
    user
}

fn has_probed(command: &mut Command) -> bool {
    let cause = Outcome::of(command).report()["cause"].clone();
    !cause["observations"].as_array().unwrap().is_empty()
}

#[test]
fn only_the_user_s_own_log_file_is_probed() {
    let user = with_failed_job();
    assert!(has_probed(user.slurmdoc(&EXPLAIN).arg("job.log")));
    assert!(!has_probed(user.slurmdoc(&EXPLAIN).args(["job.log", "--no-probe"])));
    let (pasted, mut writer) = pipe().unwrap();
    writer.write_all(user.read("job.log").as_bytes()).unwrap();
    drop(writer);
    assert!(!has_probed(user.slurmdoc(&EXPLAIN).arg("-").stdin(pasted)));
}

#[test]
fn nothing_is_probed_as_root_or_for_another_user_s_log() {
    // Only root can give a file away.
    if !is_root() {
        return;
    }
    let user = with_failed_job();
    let (log, mut as_user) = (user.path("job.log"), user.slurmdoc(&EXPLAIN));
    for owner in [12345, 0] {
        chown(&log, Some(owner), None).unwrap();
        assert!(!has_probed(user.env.command(&EXPLAIN).arg(&log)));
    }
    assert!(!has_probed(as_user.arg(&log)));
}

#[test]
fn a_log_from_another_machine_gives_no_findings() {
    let user = User::new();
    user.write("job.log", "cat: /no-such-root/ada/in.txt: No such file or directory\n");
    assert!(!has_probed(user.slurmdoc(&EXPLAIN).arg("job.log")));
}

#[test]
fn the_script_beside_a_log_is_used_only_if_no_other_fits() {
    let user = with_failed_job();
    let script = user.read("job.sh");
    user.write("other.sh", &script).fix();
    assert_eq!([user.read("job.sh"), user.read("other.sh")], [&*script, &*script]);
    user.write("other.sh", script.replace("job.log", "other.log")).fix();
    assert!(user.read("job.sh").contains("cat data/"));
}
