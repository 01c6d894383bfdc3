//! `cargo xtask cluster-test [FILTER]`: tests/cluster/ against a fresh, real Slurm, as `nobody`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};

const NOBODY: u32 = 65534;
/// Tests in modules of this name disturb other jobs, so they run last, one at a time.
const ALONE: &str = "alone::";
/// The scenarios fill the default partition, and print a score, so they get a turn of their own.
const REMEDIES: &str = "remedies::";
/// These hold their CPUs for minutes, and other tests' jobs would wait behind them.
const RUNNING: &str = "running::";

pub fn test(filters: &[String]) -> Result<()> {
    let is_wanted = |module: &str| {
        let name = module.trim_end_matches(':');
        filters.is_empty() || filters.iter().any(|filter| filter.contains(name))
    };
    let (tests, slurmdoc) = build()?;
    let cluster = Cluster::start()?;

    // The build folder may be closed to other users.
    let home = cluster.dir.join("tests");
    fs::create_dir(&home)?;
    for (from, name) in [(tests, "cluster-tests"), (slurmdoc, "slurmdoc")] {
        fs::copy(from, home.join(name))?;
        fs::set_permissions(home.join(name), fs::Permissions::from_mode(0o755))?;
    }
    let socket = home.join("admin.sock");
    let listener = UnixListener::bind(&socket)?;
    for path in [&home, &socket] {
        chown(path, Some(NOBODY), Some(NOBODY))?;
    }
    let conf = cluster.dir.join("slurm.conf");
    let admin_conf = conf.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer =
                administer(&stream, &admin_conf).map_or_else(|e| e.to_string(), |()| "ok".into());
            // A test that has gone needs no answer.
            let _ = writeln!(&stream, "{answer}");
        }
    });

    let run = |args: &[&str], filters: &[String]| {
        let status = Command::new(home.join("cluster-tests"))
            .args(args)
            .args(filters)
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("USER", "nobody")
            .env("HOME", &home)
            .env("SLURM_CONF", &conf)
            .env("SLURMDOC_TIMEOUT", "300")
            .envs(env::vars_os().filter(|(name, _)| name == "SLURMDOC_KIT"))
            .current_dir(&home)
            .uid(NOBODY)
            .gid(NOBODY)
            .status();
        status.context("cannot run the tests as nobody")
    };
    // The tests mostly wait for their jobs.
    let together = ["--test-threads=32", "--skip", ALONE, "--skip", REMEDIES, "--skip", RUNNING];
    let mut passed = run(&together, filters)?.success();
    if is_wanted(RUNNING) {
        passed &= run(&["--test-threads=1", RUNNING], &[])?.success();
    }
    if is_wanted(REMEDIES) {
        install_scenarios(&home)?;
        let flags: Vec<_> = filters.iter().filter(|it| it.starts_with("--")).cloned().collect();
        passed &= run(&["--nocapture", REMEDIES], &flags)?.success();
    }
    if is_wanted(ALONE) {
        passed &= run(&["--test-threads=1", ALONE], &[])?.success();
    }
    ensure!(passed, "the cluster tests failed");
    Ok(())
}

/// Makes the scenarios' kit, and copies them to where `nobody` can read them.
fn install_scenarios(home: &Path) -> Result<()> {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    let copy = home.join("scenarios");
    for command in [
        &mut Command::new(xtask.join("scenario-kit")),
        Command::new("cp").arg("-r").arg(xtask.join("../tests/scenarios")).arg(&copy),
        Command::new("chmod").args(["-R", "a+rX"]).arg(&copy),
    ] {
        ensure!(command.status()?.success(), "{command:?} failed");
    }
    Ok(())
}

/// The test program and the binary that it tests.
fn build() -> Result<(PathBuf, PathBuf)> {
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["test", "--package=slurmdoc", "--test=cluster", "--no-run"])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the cluster tests do not build");
    let messages = String::from_utf8_lossy(&output.stdout);
    let executable = |name: &str| {
        let mut messages = messages.lines().flat_map(serde_json::from_str::<serde_json::Value>);
        messages
            .find_map(|message| {
                let path = message["executable"].as_str().map(PathBuf::from);
                path.filter(|_| message["target"]["name"] == name)
            })
            .with_context(|| format!("cargo did not build {name}"))
    };
    Ok((executable("cluster")?, executable("slurmdoc")?))
}

/// Does for a test one of the few things that only an admin can.
fn administer(stream: &UnixStream, conf: &Path) -> Result<()> {
    let mut request = String::new();
    BufReader::new(stream).read_line(&mut request)?;
    let (verb, name) = request.trim().split_once(' ').context("expected a verb and a name")?;
    ensure!(name.chars().all(|c| c.is_ascii_alphanumeric()), "bad name {name}");
    let node = format!("NodeName={name}");
    let words: &[&str] = match verb {
        "cancel" => &["scancel", name],
        "hold" => &["scontrol", "hold", name],
        "down" => &["scontrol", "update", &node, "State=DOWN", "Reason=test"],
        _ => bail!("unknown verb {verb}"),
    };
    let status = Command::new(words[0]).args(&words[1..]).env("SLURM_CONF", conf).status()?;
    ensure!(status.success(), "{} failed", words[0]);
    Ok(())
}

/// Stops the cluster when dropped.
struct Cluster {
    dir: PathBuf,
}

impl Cluster {
    fn start() -> Result<Self> {
        let dir = env::var_os("SLURMDOC_CLUSTER_DIR");
        let dir = dir.map_or_else(|| env::temp_dir().join("slurmdoc-cluster"), PathBuf::from);
        let cluster = Self { dir: std::path::absolute(dir)? };
        cluster.control("down")?;
        cluster.control("up")?;
        Ok(cluster)
    }

    fn control(&self, verb: &str) -> Result<()> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("test-cluster");
        let status =
            Command::new(script).arg(verb).env("SLURMDOC_CLUSTER_DIR", &self.dir).status()?;
        ensure!(status.success(), "test-cluster {verb} failed");
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Err(error) = self.control("down") {
            eprintln!("{error}");
        }
    }
}
