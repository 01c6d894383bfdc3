//! What a job prints around its failure must not change the answer. Every entry's examples and
//! every log in tests/logs/ is changed in each way, by a seeded choice among that way's forms.

use std::collections::HashMap;
use std::sync::LazyLock;

use slurmdoc_index::load_folder;

use crate::env::{TestEnv, repo};
use crate::ranking;

const SIGN_OFFS: [&str; 5] = [
    "Copying results\nRemoving the temporary folder\nMon Mar  2 10:00:12 UTC 2026\n",
    "All steps completed successfully\n",
    "Syncing outputs to the archive\nSent 3 files\nGoodbye\n\nreal\t4m2.118s\nuser\t3m51.002s\nsys\t0m3.310s\n",
    "===== analysis over =====\nresults are in out/\nsee you next time\n",
    "Fertig.\nErgebnisse kopiert\nAufgeräumt\n",
];
const EPILOGUES: [&str; 3] = [
    "\nJOB STATISTICS\n==============\nCluster: zorp\nUser/Group: ada/lab\nNodes: 1\nCores per node: 8\n\
     CPU Utilized: 00:00:10\nCPU Efficiency: 2.06% of 00:08:06 core-walltime\n\
     Job Wall-clock time: 00:00:27\nMemory Utilized: 1.70 MB\nMemory Efficiency: 0.00% of 12.00 GB\n",
    "------------------------------\nThank you for using the cluster\nYour usage so far this month\n\
     Project   Used   Left\nlab       4120   5880\n------------------------------\n",
    "######## epilogue ########\n# Node list : cpu12\n# Walltime : 00:04:02\n# Energy : 0.02 kWh\n\
     # Scratch is purged after 30 days\n##########################\n",
];
const BANNERS: [&str; 3] = [
    "Starting on cpu12 at Mon Mar  2 10:00:12 UTC 2026\n",
    "==============================\nWelcome to the cluster\nMaintenance is on the first Monday\n==============================\n",
    "SLURM_JOB_ID=42\nSLURM_NTASKS=4\nWorking directory: /home/ada/run\n",
];
const PREFIXES: [&str; 5] =
    ["0: ", "[rank0]: ", "[2026-03-02T10:00:12] ", "2026-03-02 10:00:12 ", "gpu07: "];
const PROGRESS: [&str; 6] = [
    "Wrote sample #",
    "Finished sample #",
    "epoch # memory=3GB",
    "Job # done",
    "Iteration #: relative error 1.#e-07",
    "end of step #, elapsed: # s",
];

/// Names and texts.
static LOGS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let entries = load_folder(&repo("kb")).entries;
    let examples = entries.iter().flat_map(|entry| {
        let logs = entry.examples.iter().filter(|example| example.form == "log");
        logs.map(|example| (format!("{}:{}", entry.path, example.line), example.text.clone()))
    });
    examples.chain(ranking::logs()).collect()
});
static ANSWERS: LazyLock<Vec<String>> = LazyLock::new(|| answers(|_, log| log.to_owned()));

/// The same form for the same log on every run.
fn pick<'a>(forms: &[&'a str], log: usize) -> &'a str {
    const SEED: u64 = 0x9e37_79b9_7f4a_7c15;
    forms[((log as u64 + 1).wrapping_mul(SEED) >> 32) as usize % forms.len()]
}

fn work(form: &str, lines: usize) -> String {
    (1..=lines).map(|line| form.replace('#', &line.to_string()) + "\n").collect()
}

/// One run of slurmdoc on all the changed logs, with `between` after each.
fn explain_all(format: &str, between: &[&str], change: impl Fn(usize, &str) -> String) -> String {
    let env = TestEnv::new();
    let names: Vec<String> = (0..LOGS.len()).map(|at| format!("{at}.txt")).collect();
    for (at, (_, log)) in LOGS.iter().enumerate() {
        env.write(&names[at], change(at, log));
    }
    let targets = names.iter().flat_map(|name| [&[name.as_str()], between].concat());
    let options = ["explain", "--no-slurm", "--no-probe", "--format", format];
    env.run(&options.into_iter().chain(targets).collect::<Vec<_>>()).stdout
}

fn answers(change: impl Fn(usize, &str) -> String) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_str(&explain_all("json", &[], change)).unwrap();
    // A pasted table gives several reports, the worst first.
    let reports = json["reports"].as_array().unwrap().iter().rev();
    let mut answers: HashMap<&str, String> = reports
        .map(|it| {
            (it["source"].as_str().unwrap(), format!("{} {}", it["verdict"], it["cause"]["id"]))
        })
        .collect();
    (0..LOGS.len()).map(|at| answers.remove(&*format!("{at}.txt")).unwrap()).collect()
}

fn assert_few_move(before: &[String], change: impl Fn(usize, &str) -> String) {
    let after = answers(change);
    let moved = (0..LOGS.len()).filter(|&at| before[at] != after[at]);
    let moved: Vec<String> =
        moved.map(|at| format!("{}: {} -> {}\n", LOGS[at].0, before[at], after[at])).collect();
    println!("{} of {} answers moved\n{}", moved.len(), LOGS.len(), moved.concat());
    assert!(LOGS.len() > 3000 && moved.len() * 100 < LOGS.len());
}

#[test]
fn a_sign_off() {
    assert_few_move(&ANSWERS, |at, log| [log, pick(&SIGN_OFFS, at)].concat());
}

#[test]
fn a_sites_epilogue() {
    assert_few_move(&ANSWERS, |at, log| [log, pick(&EPILOGUES, at)].concat());
}

#[test]
fn a_banner() {
    assert_few_move(&ANSWERS, |at, log| [pick(&BANNERS, at), log].concat());
}

#[test]
fn a_prefix_on_every_line() {
    assert_few_move(&ANSWERS, |at, log| {
        log.lines().flat_map(|line| [pick(&PREFIXES, at), line, "\n"]).collect()
    });
}

#[test]
fn a_long_run_before() {
    assert_few_move(&ANSWERS, |at, log| work(pick(&PROGRESS, at), 100) + log);
}

#[test]
fn other_words_for_the_progress_after() {
    let before = answers(|_, log| log.to_owned() + &work(PROGRESS[0], 70));
    assert_few_move(&before, |at, log| log.to_owned() + &work(pick(&PROGRESS[1..], at), 70));
}

#[test]
fn slurmdocs_own_report_after() {
    let printed = explain_all("text", &["next one"], |_, log| log.to_owned());
    let reports: Vec<&str> = printed.split("no failure found in <text>\n").collect();
    assert_eq!(reports.len(), LOGS.len() + 1);
    assert_few_move(&ANSWERS, |at, log| [log, reports[at]].concat());
}
