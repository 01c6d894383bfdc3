//! Time, memory and cancellations: the action is worked out from the log's own figures.

use serde_json::Value;

use crate::env::TestEnv;

const OOM: &str = "slurmstepd: error: Detected 1 oom_kill event in StepId=52001.batch.\n";
const SITE: &str = r#"
[[partitions]]
name = "short"
default = true
max_time = "4:00:00"
nodes = [{ count = 4, cpus = 64, mem = "64G" }]

[[partitions]]
name = "big"
max_time = "1-00:00:00"
nodes = [{ count = 1, cpus = 64, mem = "512G" }]
"#;

fn stopped(at: &str, why: &str) -> String {
    format!("slurmstepd: error: *** JOB 52001 ON cpu07 CANCELLED AT 2026-03-{at} {why}***\n")
}

fn timed_out(log: &str, at: &str) -> String {
    format!("{log}\n{}", stopped(at, "DUE TO TIME LIMIT "))
}

fn cause(log: &str) -> Value {
    TestEnv::new().explain(log)["cause"].clone()
}

/// For a job of `script` on the cluster of `SITE`.
fn cause_with(script: &str, log: &str) -> Value {
    let env = TestEnv::new();
    env.write("site/site.toml", SITE).write("job.sh", format!("#!/bin/bash\n{script}\n"));
    let args = ["explain", "--format=json", "--site=site", "--script=job.sh"];
    env.pipe(&args, log).report()["cause"].clone()
}

#[track_caller]
fn assert_says(cause: &Value, wanted: &[&str], unwanted: &[&str]) {
    let parts =
        ["title", "explanation", "remedy"].map(|key| cause[key].as_str().unwrap_or_default());
    let text = parts.join("\n");
    assert!(wanted.iter().all(|it| text.contains(it)), "{wanted:?} in: {text}");
    assert!(!unwanted.iter().any(|it| text.contains(it)), "no {unwanted:?} in: {text}");
}

#[test]
fn a_progress_bar_gives_the_time_to_ask_for() {
    let log = timed_out(" 1%|#  | 26/2000 [00:52<1:05:52, 2.00s/it]", "02T10:00:00");
    assert_says(&cause(&log), &["26 of 2000", "--time=01:30:00"], &[]);
    assert_says(&cause_with("#SBATCH -t 1\nwork", &log), &["+ #SBATCH -t 01:30:00"], &[]);
}

#[test]
fn work_that_is_too_long_moves_or_restarts() {
    let explain =
        |bar| cause_with("#SBATCH -p short -t 2:00:00\nwork", &timed_out(bar, "02T10:00:00"));
    assert_says(&explain("20%|#| 2/10 [1:58:00<7:52:00]"), &["+ #SBATCH -p big -t 13:00:00"], &[]);
    assert_says(&explain("5%|#| 1/20 [1:58:00<37:22:00]"), &["10 times", "-t 04:00:00"], &[]);
}

#[test]
fn a_script_whose_limit_was_raised_since_does_not_give_the_limit() {
    let log = timed_out("Started Mon Mar 2 05:00:07 AM CET 2026\nsolving", "02T10:00:20");
    assert_says(&cause_with("#SBATCH -t 9-0\nwork", &log), &["limit of 5 hours"], &[]);
    // The date may be that of another time zone.
    assert_says(&cause_with("#SBATCH -t 8:00:00\nwork", &log), &["limit of 8 hours"], &[]);
}

#[test]
fn the_limit_comes_from_a_start_date_or_a_prologue() {
    for start in ["Started Sun Mar 1 10:00:07 AM CET 2026", "Time limit: 1-00:00:00"] {
        let log = timed_out(&format!("{start}\nsolving"), "02T10:00:20");
        assert_says(&cause(&log), &["limit of 1 day", "--time=2-00:00:00"], &["job hung"]);
    }
}

#[test]
fn an_inner_bar_never_shortens_the_request() {
    let log = timed_out("Epoch 31: 90%|#| 90/100 [04:30<00:30, 3s/it]", "02T10:00:00");
    assert_says(&cause(&log), &["twice", "-j 52001"], &["--time=0"]);
    assert_says(&cause_with("#SBATCH -t 1:30:00\nwork", &log), &["+ #SBATCH -t 03:00:00"], &[]);
}

#[test]
fn long_silence_in_a_loop_is_a_hang() {
    let log =
        timed_out("2026-03-01 20:00:05 reading\n2026-03-01 20:00:09 image 2 of 900", "02T04:00:30");
    assert_says(&cause(&log), &["job hung", "8 hours", "py-spy"], &["--time"]);
}

#[test]
fn a_clock_in_another_zone_is_no_hang() {
    let step = |minute| format!("2026-03-02 07:{minute:02}:10 step {minute}/90000");
    let log = (0..60).map(step).collect::<Vec<_>>().join("\n");
    assert_says(&cause(&timed_out(&log, "02T16:00:05")), &["59 of 90000"], &["job hung"]);
}

#[test]
fn a_failed_allocation_sets_the_request() {
    let numpy =
        |size| format!("MemoryError: Unable to allocate {size} for an array with shape (9, 9)\n");
    assert_says(&cause(&numpy("200. GiB")), &["--mem=250G", "chunks"], &[]);
    assert_says(&cause(&numpy("7.28 TiB")), &["more than a node has"], &["--mem="]);
    assert_says(&cause(&numpy("40.0 MiB")), &["twice"], &["--mem=1G"]);
    let script = "#SBATCH -p short --mem=8G\nwork";
    assert_says(&cause_with(script, &numpy("200. GiB")), &["+ #SBATCH -p big --mem=250G"], &[]);
    assert_says(&cause_with(script, &numpy("800. GiB")), &["fits no node"], &["+ #SBATCH"]);
    for line in [
        "Error: cannot allocate vector of size 32.0 Gb",
        "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 34359738368 bytes.",
        "[index] Failed to allocate 34359738368 bytes",
    ] {
        assert_says(&cause_with(script, line), &["32 GiB", "--mem=40G"], &[]);
    }
}

#[test]
fn memory_is_doubled_from_whatever_states_it() {
    assert_says(&cause(&format!("Requested memory: 12G\n{OOM}")), &["--mem=24G"], &[]);
    assert_says(&cause_with("#SBATCH --mem=4G\nwork", "Killed\n"), &["+ #SBATCH --mem=8G"], &[]);
    assert_says(&cause_with("work", OOM), &["+ #SBATCH --mem=32G"], &[]);
}

#[test]
fn a_programs_own_figure_is_used() {
    let script = "#SBATCH --mem=8G\nwork";
    for (line, change) in [
        (
            "Loading database information...Failed attempt to allocate 42949672960bytes;",
            "--mem=50G",
        ),
        (
            "Requested 9x9 (40.0GB) array exceeds maximum array size preference (8.0GB).",
            "--mem=50G",
        ),
        ("BrokenProcessPool: A process in the process pool was terminated abruptly", "--mem=16G"),
    ] {
        assert_says(&cause_with(script, line), &[&format!("+ #SBATCH {change}")], &[]);
    }
    let crash = "A worker process managed by the executor was unexpectedly terminated.\n\
                 The exit codes of the workers are {SIGSEGV(-11)}";
    assert_says(&cause_with(script, crash), &["faulthandler"], &["--mem"]);
}

#[test]
fn javas_heap_grows_with_the_job() {
    let explain = |script| cause_with(script, "java.lang.OutOfMemoryError: Java heap space\n");
    assert_says(&explain("#SBATCH --mem=10G\njava -Xmx2g -jar a.jar"), &["+ java -Xmx8192m"], &[]);
    let wrapped = explain("#SBATCH --mem=10G\npicard SortSam");
    assert_says(&wrapped, &["+ #SBATCH --mem=20G", "+ export _JAVA_OPTIONS=-Xmx16384m"], &[]);
}

fn gpu_oom(wanted: &str, free: &str, allocated: &str, spare: &str) -> String {
    format!(
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {wanted} GiB. GPU 0 has a total \
         capacity of 40.00 GiB of which {free} GiB is free. Of the allocated memory {allocated} GiB is \
         allocated by PyTorch, and {spare} GiB is reserved by PyTorch but unallocated. If reserved but \
         unallocated memory is large try setting PYTORCH_ALLOC_CONF=expandable_segments:True\n"
    )
}

#[test]
fn a_gpus_figures_tell_the_cases_apart() {
    let script = "python train.py --batch_size 64";
    let explain = |log: String| cause_with(script, &log);
    let full = explain(gpu_oom("2.00", "1.00", "38.00", "0.40"));
    assert_says(
        &full,
        &["`--batch_size` from 64 to 32, on line 2 of `job.sh`"],
        &["AMBER", "ALLOC_CONF"],
    );
    let fragmented = explain(gpu_oom("2.00", "1.00", "29.00", "9.40"));
    assert_says(&fragmented, &["+ export PYTORCH_ALLOC_CONF=expandable_segments:True"], &[]);
    assert_says(
        &explain(gpu_oom("2.00", "1.00", "6.00", "0.10")),
        &["another process"],
        &["Halve"],
    );
    assert_says(&explain(gpu_oom("90.00", "30.00", "9.00", "0.10")), &["5 times smaller"], &[]);
    let old = "RuntimeError: CUDA out of memory. Tried to allocate 1.00 GiB (GPU 0; 16.00 GiB total \
               capacity; 10.00 GiB already allocated; 0 bytes free; 15.00 GiB reserved in total by PyTorch)";
    assert_says(&cause(old), &["Halve the batch size."], &["export"]);
    let tunable =
        format!("{old} If reserved memory is >> allocated memory try setting max_split_size_mb");
    assert_says(&cause(&tunable), &["export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb"], &[]);
    assert_says(
        &cause("cudaMalloc failed: out of memory"),
        &["smaller problem"],
        &["torch", "gradient"],
    );
}

#[test]
fn a_model_that_does_not_load_is_not_told_to_shrink_its_batch() {
    let stack = "Traceback (most recent call last):\n  File \"a.py\", line 4, in <module>\n    net.cuda()\n  \
                 File \"/e/site-packages/torch/nn/modules/module.py\", line 9, in _apply\n    new = fn(old)\n";
    let log = stack.to_owned() + &gpu_oom("0.50", "0.10", "39.00", "0.10");
    assert_says(&cause(&log), &["model itself"], &["Halve"]);
}

#[test]
fn a_logs_job_id_goes_into_commands_but_is_no_record() {
    let step =
        "slurmstepd: error: *** STEP 52001.0 ON cpu07 CANCELLED AT 2026-03-02T10:00:00 ***\n";
    let report = TestEnv::new().explain(step.to_owned() + &stopped("02T10:00:00", ""));
    assert_says(&report["cause"], &["Submit it again", "sacct -X -j 52001"], &["step"]);
    assert!(report["job"].is_null());
    for (name, is_known) in
        [("slurm-812.out", true), ("fit_48812.err", true), ("fit_20260302.err", false)]
    {
        let env = TestEnv::new();
        let report = env.write(name, "Killed\n").run(&["explain", "--format=json", name]).report();
        assert_eq!(
            report["cause"]["remedy"].as_str().unwrap().contains("812 -o"),
            is_known,
            "{name}"
        );
        assert_says(&report["cause"], &[], &["<job_id>", "2026"]);
    }
}

#[test]
fn an_epilogue_says_who_cancelled() {
    let explain =
        |uid| cause(&format!("{}Final status: CANCELLED by {uid}\n", stopped("02T10:00:00", "")));
    assert_says(&explain(0), &["by an admin", "job 52001"], &["sacct"]);
    assert_says(&explain(4107), &["id -nu 4107"], &["sacct"]);
}

#[test]
fn each_way_of_being_stopped_has_its_action() {
    let explain = |why| cause(&stopped("02T10:00:00", why));
    assert_says(&explain("DUE TO NODE FAILURE "), &["--exclude=cpu07"], &[]);
    assert_says(&explain("DUE TO PREEMPTION "), &["squeue -j 52001", "--requeue"], &[]);
    assert_says(&explain("DUE TO JOB REQUEUE "), &["Do not submit", "-j 52001"], &[]);
    let old =
        "slurmd[cpu07]: error: *** STEP 812.1 KILLED AT 2016-03-02T10:00:00 WITH SIGNAL 15 ***";
    assert_says(&cause(old), &["cancelled", "sacct -j 812 "], &[]);
}

#[test]
fn noise_around_a_cancellation_is_not_its_cause() {
    let cancelled = stopped("02T10:00:00", "");
    for log in [
        format!("ready\n{cancelled}slurmstepd: error: container_g_join(52001): Invalid argument\n"),
        format!(
            "INTERNAL ERROR: no fast path\nWarning: Continuing without it.\n{cancelled}forrtl: error (78): process killed (SIGTERM)\n"
        ),
    ] {
        assert_eq!(cause(&log)["id"], "slurm/cancelled", "{log}");
    }
}

#[test]
fn a_managers_job_gets_the_managers_setting() {
    let header = "Provided resources: mem_mb=2048, disk_mb=1000\nrule align:\n    resources: mem_mb=2048, runtime=30\n";
    assert_says(&cause(&format!("{header}{OOM}")), &["mem_mb=4096", "rule `align`"], &["--mem"]);
    assert_says(&cause(&timed_out(header, "02T10:00:00")), &["runtime=60"], &["--time"]);
    let canu =
        "Found canu:\n   /opt/bin/canu\nRunning job 3 based on SLURM_ARRAY_TASK_ID=3 and offset=0.";
    assert_says(&cause(&timed_out(canu, "02T10:00:00")), &["gridOptions"], &[]);
    let env = TestEnv::new();
    let report =
        env.write(".command.log", OOM).run(&["explain", "--format=json", ".command.log"]).report();
    assert_says(&report["cause"], &["`memory` directive"], &["--mem"]);
    let parent = "slurm_script: line 9: 4102 Killed\nCaused by:\n  Process `sort (a)` terminated for an \
                  unknown reason -- Likely it has been terminated by the external system\n";
    assert_says(&cause(parent), &["withName: 'sort'"], &[]);
}

#[test]
fn a_sites_rule_is_quoted_and_not_its_banner() {
    let log = "sbatch: error: === 1 ERROR FOUND ===\nsbatch: error: You must specify a node count\n\
               sbatch: error: Batch job submission failed: Unspecified error\n";
    assert_says(
        &cause_with("work", log),
        &["must specify a node count", "+ #SBATCH --nodes=1"],
        &["FOUND"],
    );
}
