//! Which line is the root cause. Each case is a file in tests/logs/, whose first line says what is
//! right: `# VERDICT`, or `# VERDICT ID LINE` with `-` for no id, and a `?` after the verdict
//! where the report is in doubt. That line is not given to
//! slurmdoc, but counts, so that LINE is the line in the file.

use std::fs;
use std::sync::LazyLock;

use crate::env::{TestEnv, repo};
use crate::input::{OOM, healthy};

struct Case {
    name: String,
    expected: String,
    log: String,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let read = |file: fs::DirEntry| {
        let text = fs::read_to_string(file.path()).unwrap();
        let (header, log) = text.split_once('\n').unwrap();
        let name = file.file_name().into_string().unwrap();
        Case { name, expected: header.trim_start_matches("# ").to_owned(), log: format!("\n{log}") }
    };
    let mut cases: Vec<Case> =
        fs::read_dir(repo("tests/logs")).unwrap().flatten().map(read).collect();
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
});

pub fn logs() -> impl Iterator<Item = (String, String)> {
    CASES.iter().map(|case| (case.name.clone(), case.log.clone()))
}

/// The diagnosed logs in which ranks and runs play no part.
pub fn failures() -> Vec<&'static str> {
    let is_plain = |case: &&Case| !case.name.contains("rank") && !case.name.contains("run-");
    CASES
        .iter()
        .filter(is_plain)
        .filter(|case| case.expected.starts_with("diagnosed"))
        .map(|case| &*case.log)
        .collect()
}

fn answer(env: &TestEnv, log: &str) -> String {
    let report = env.explain(log);
    let (verdict, cause) = (report["verdict"].as_str().unwrap(), &report["cause"]);
    let verdict = format!("{verdict}{}", if report["in_doubt"] == true { "?" } else { "" });
    if cause.is_null() {
        return verdict;
    }
    format!("{verdict} {} {}", cause["id"].as_str().unwrap_or("-"), cause["evidence"][0]["line"])
}

#[test]
fn each_log_gets_its_answer() {
    let env = TestEnv::new();
    let wrong = |case: &Case| {
        let got = answer(&env, &case.log);
        (got != case.expected)
            .then(|| format!("{}: expected {}, got {got}\n", case.name, case.expected))
    };
    let wrong: String = CASES.iter().filter_map(wrong).collect();
    assert!(CASES.len() > 20 && wrong.is_empty(), "\n{wrong}");
}

#[test]
fn an_error_that_the_job_survived_is_not_the_cause() {
    let log = format!(
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n{}{OOM}",
        healthy(60)
    );
    assert_eq!(answer(&TestEnv::new(), &log), "diagnosed slurm/out-of-memory 62");
}

#[test]
fn a_symptom_from_long_before_is_no_consequence() {
    let log = format!("Usage: java -jar polish.jar OPTIONS\n{}{OOM}", healthy(60));
    let report = TestEnv::new().explain(log);
    assert_eq!(report["cause"]["id"], "slurm/out-of-memory");
    assert_eq!(report["consequences"], serde_json::json!([]));
}

#[test]
fn a_log_named_after_its_job_holds_one_run_unless_slurm_stopped_it() {
    let env = TestEnv::new();
    let cause = |name, first_end: &str| {
        let log = format!(
            "Starting the fit\nreading\n{first_end}\nStarting the fit\n\
             slurmstepd: error: *** JOB 48213 ON cpu1 CANCELLED AT 2026-03-03T09:12:44 ***\n"
        );
        let report = env.write(name, log).run(&["explain", "--format", "json", name]).report();
        report["cause"]["id"].clone()
    };
    let error = "fit.py: error: argument --size: expected one argument";
    let requeue = "slurmstepd: error: *** JOB 48213 ON cpu1 CANCELLED AT 2026-03-03T08:00:00 DUE TO PREEMPTION ***";
    assert_eq!(cause("fit.log", error), "slurm/cancelled");
    assert_eq!(cause("slurm-48213.out", error), "python/argparse-missing");
    assert_eq!(cause("slurm-48213.out", requeue), "slurm/cancelled");
}

#[test]
fn code_is_blamed_only_where_the_error_arose_in_it() {
    let env = TestEnv::new();
    let stack = "Traceback (most recent call last):\n  File \"/home/ada/fit.py\", line 9, in <module>\n    fit(x)\n";
    let library = "  File \"/home/ada/venv/lib/python3.11/site-packages/lib/core.py\", line 70, in fit\n    x.y\n";
    let error = "AttributeError: 'list' object has no attribute 'y'\n";
    let own = env.explain([stack, error].concat())["cause"].clone();
    let deeper = env.explain([stack, library, error].concat())["cause"].clone();
    assert_eq!((&own["blame"], &deeper["blame"]), (&"code".into(), &().into()));
    assert_eq!((&own["frame"]["line"], &deeper["frame"]["line"]), (&9.into(), &9.into()));
}

#[test]
fn the_users_own_frame_is_found_in_each_language() {
    let env = TestEnv::new();
    for (log, place) in [
        (
            "ERROR: LoadError: DivideError: integer division error\nStacktrace:\n [1] div\n   @ ./int.jl:295 [inlined]\n [2] fld\n   @ ./div.jl:134 [inlined]\n [3] top-level scope\n   @ /home/ada/sim.jl:12\n",
            "/home/ada/sim.jl:12",
        ),
        (
            "Exception in thread \"main\" java.lang.IllegalStateException: no rows\n\tat java.base/java.util.Scanner.next(Scanner.java:937)\n\tat lab.Main.read(Main.java:31)\n",
            "Main.java:31",
        ),
        (
            "thread 'main' panicked at src/grid.rs:41:9:\nattempt to divide by zero\n",
            "src/grid.rs:41",
        ),
        (
            "At line 17 of file solve.f90\nFortran runtime error: Index '11' of dimension 1 of array 'a' above upper bound of 10\n",
            "solve.f90:17",
        ),
        (
            "Error in fit(x) (from model.R#8) : the model is singular\nExecution halted\n",
            "model.R:8",
        ),
        ("/home/ada/run.sh: line 6: solvr: command not found\n", "/home/ada/run.sh:6"),
    ] {
        let frame = &env.explain(log)["cause"]["frame"];
        assert_eq!(
            format!("{}:{}", frame["file"].as_str().unwrap_or("none"), frame["line"]),
            place
        );
    }
}

#[test]
fn work_is_told_by_its_shape_and_not_by_its_words() {
    let env = TestEnv::new();
    for words in ["Wrote sample N", "Finished sample N", "epoch N memory=3GB", "Job N: done", "N"] {
        let work: String = (0..200).map(|n| words.replace('N', &n.to_string()) + "\n").collect();
        let log = format!("job.sh: line 4: nvtop: command not found\n{work}");
        assert_eq!(answer(&env, &log), "clean", "{words}");
    }
}

#[test]
fn an_entrys_examples_change_no_verdict() {
    let log = "the zorp is low on flanges\nopening the mesh\nclosing the mesh\nwriting timers\n";
    let answers = ["", "opening the mesh\nclosing the mesh\nwriting timers\n"].map(|rest| {
        let env = TestEnv::new();
        let keys = "title: few flanges\nsignatures: ['low on flanges']\nfatal: false";
        let example = format!("```log\nthe zorp is low on flanges\n{rest}```\n");
        let entry = format!("---\n{keys}\n---\n## Fix\nAdd some.\n## Examples\n{example}");
        env.write("home/.config/slurmdoc/kb/local/flanges.md", entry);
        answer(&env, log)
    });
    assert_eq!(answers, ["diagnosed? local/flanges 1"; 2]);
}

#[test]
fn an_error_beside_another_logs_work_is_left_in_doubt() {
    let env = TestEnv::new();
    env.write("job.out", healthy(40))
        .write("job.err", "job.sh: line 4: nvtop: command not found\n");
    let outcome = env.run(&["explain", "job.err"]);
    let first = "errors were printed, and the log does not show whether the job survived\n";
    assert!(outcome.status == 0 && outcome.stdout.starts_with(first), "{outcome:?}");

    let rounds: String = (1..=21).map(|n| format!("run {n}\nsize {}\n", 1 << n)).collect();
    env.write("job.out", rounds);
    let report = env.explain("job.sh: line 7: ./heat: No such file or directory\n".repeat(21));
    assert_eq!(report["cause"]["id"], "shell/no-such-file");
}

#[test]
fn the_end_of_the_job_beats_an_error_in_a_log_that_holds_no_work() {
    let env = TestEnv::new();
    env.write("job.out", healthy(40));
    let gpu = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
    assert_eq!(env.explain([gpu, OOM].concat())["cause"]["id"], "slurm/out-of-memory");
    let limit =
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-02T10:00:12 DUE TO TIME LIMIT ***";
    assert_eq!(env.explain([gpu, limit].concat())["cause"]["id"], "slurm/time-limit");
}

#[test]
fn an_exception_is_no_consequence_of_its_own_message() {
    let log = "Traceback (most recent call last):\n  File \"a.py\", line 9, in <module>\n    run()\n\
               Exception: not submitted\nsbatch: error: invalid partition specified: gpus\n";
    let report = TestEnv::new().explain(log);
    assert_eq!(report["cause"]["id"], "slurm/invalid-partition");
    assert_eq!(report["consequences"], serde_json::json!([]));
}

#[test]
fn an_error_that_came_first_in_a_loop_is_no_consequence() {
    let round = "Error opening the settings: No such file or directory\n\
                 job.sh: line 7: results-fast: command not found\n";
    let report = TestEnv::new().explain(round.repeat(3));
    assert_eq!(report["verdict"], "diagnosed");
    assert_eq!(report["consequences"], serde_json::json!([]));
}

#[test]
fn debug_gives_every_candidate_its_reason() {
    let env = TestEnv::new();
    env.write("job.err", fs::read(repo("examples/logs/48213.err")).unwrap());
    let outcome = env.run(&["explain", "--debug", "job.err"]);
    assert_eq!(outcome.stdout, env.run(&["explain", "job.err"]).stdout);
    insta::assert_snapshot!(outcome.stderr);

    let (_, log) = logs().find(|(name, _)| name == "worked-example.log").unwrap();
    insta::assert_snapshot!(
        env.write("job.err", log).run(&["explain", "--debug", "job.err"]).stderr
    );
}

#[test]
fn a_path_is_taken_from_the_message_and_from_no_line_near_it() {
    let title = |log: &str| TestEnv::new().explain(log)["cause"]["title"].to_string();
    let shell_follows = "Error: could not open mesh file\njob.sh: line 3: 71 Aborted ./a.out\n";
    assert!(!title(shell_follows).contains("job.sh"));
    let other_above = "note: cache/a.bin could not be opened, so it is made anew\nstep 1\n\
                       Error: cannot open file data/b.bin\n";
    assert!(title(other_above).contains("data/b.bin"));
}

#[test]
fn every_line_that_breaks_a_command_is_named() {
    let said =
        |line, word| format!("/spool/job7/slurm_script: line {line}: {word}: command not found\n");
    let report = TestEnv::new().explain(&(said(9, "-1") + &said(11, "-o") + &said(30, "-o")));
    let remedy = report["cause"]["remedy"].as_str().unwrap();
    assert!(remedy.contains("End line 8 ") && remedy.contains("above lines 11, 30"), "{remedy}");
}

#[test]
fn a_slip_in_the_script_gets_its_fix_beside_the_cause() {
    let log = format!("{OOM}\n/spool/job7/slurm_script: line 9: --plot: command not found\n");
    let answer = TestEnv::new().run(&["explain", &log]).stdout;
    let (first, second) = answer.split_once("A second fault:").expect(&answer);
    assert!(first.contains("memory") && second.contains("End line 8"), "{answer}");
}
