//! Faults in the batch script's own lines, made with real shells and real argument parsers.

use serde_json::{Value, json};

use super::User;
use crate::env::TestEnv;

const TRAIN: &str = r#"import argparse
parser = argparse.ArgumentParser()
parser.add_argument("-o", "--optimizer", choices=["sgd", "adamw", "rmsprop"])
parser.add_argument("--batch-size", type=int, required=True)
parser.add_argument("--num-workers")
parser.add_argument("--warmup-epochs")
parser.add_argument("--min-lr")
parser.add_argument("files", nargs="*")
given = parser.parse_args()
print(given.optimizer, given.batch_size, given.num_workers, *given.files)
"#;

fn trainer(commands: &str) -> User {
    let user = User::new();
    user.write("train.py", TRAIN).job(commands);
    user
}

fn cause(user: &User) -> Value {
    user.submit();
    user.fix()
}

#[test]
fn a_broken_long_command_is_joined() {
    for gap in
        [" \\ \n", "\\ \n", "\n", " \\ # small\n", " # small\n", " \\\n\n", " \\\n  # -o x \\\n"]
    {
        for stop in ["", "set -e\n"] {
            let user =
                trainer(&format!("{stop}python3 train.py \\\n  -o sgd{gap}  --batch-size 8"));
            assert_eq!(user.repair(), "sgd 8 None\n", "{gap:?}");
        }
    }
    let user = trainer("python3 train.py \\\n  --batch-size 8\n  a.csv");
    assert_eq!(user.repair(), "None 8 None a.csv\n");
}

#[test]
fn the_next_command_is_not_joined_to_a_long_one() {
    for command in
        ["python3 train.py a --batch-size 8 \\ ", "python3 train.py a \\\n  --batch-size 8 \\"]
    {
        assert_eq!(trainer(&format!("{command}\necho done")).repair(), "None 8 None a\ndone\n");
    }
}

#[test]
fn a_broken_command_elsewhere_is_not_blamed() {
    let user = trainer("set -e\npython3 train.py\necho a \\ \n  b");
    assert_eq!(cause(&user)["id"], "python/argparse-missing");
}

#[test]
fn a_misspelt_option_choice_or_variable_is_respelt() {
    for commands in [
        "python3 train.py -o adamw --batch-size 8 --num_workers 2",
        "python3 train.py -o adamw \\\n  --batch_size=8 --num_workers 2",
        "python3 train.py --optimiser adamw --batch-size 8 --num-workers 2",
        "REST='--num_workers 2'\npython3 train.py -o adamw --batch-size 8 $REST",
        "python3 train.py -o AdamW --batch-size 8 --num-workers 2 --min-lr AdamW",
        "for it in AdamW; do\n  python3 train.py -o $it --batch-size 8 --num-workers 2\ndone",
        "BATCH_SIZE=8\npython3 train.py -o adamw --batch-size $BATCHSIZE --num-workers 2",
        "set -u\nWORKERS=2\npython3 train.py -o adamw --batch-size 8 --num-workers ${WROKERS}",
    ] {
        assert_eq!(trainer(commands).repair(), "adamw 8 2\n", "{commands}");
    }
}

#[test]
fn another_programs_option_is_left_alone() {
    let user = trainer("echo --num_workers\npython3 train.py --batch-size 8 \\\n--num_workers 2");
    assert_eq!(user.repair(), "--num_workers\nNone 8 2\n");
}

#[test]
fn a_name_that_may_mean_something_else_is_not_edited() {
    for (arguments, shown) in [
        ("--epochs 3", "--warmup-epochs"),
        ("--max-lr 3", "--max-lr"),
        ("-o adam", "adamw"),
        ("--num_workers 2 --colour red", "--num-workers"),
    ] {
        let cause = cause(&trainer(&format!("python3 train.py --batch-size 8 {arguments}")));
        assert_eq!(cause["action"], Value::Null, "{arguments}");
        assert!(cause["remedy"].as_str().unwrap().contains(shown), "{cause:#}");
    }
}

#[test]
fn the_option_that_was_meant_comes_from_pasted_text_alone() {
    let log = "usage: fit.py [-h]\n  [--batch-size N]\nfit.py: error: unrecognized arguments: --batch_size 3\n";
    let report = TestEnv::new().pipe(&["explain", "--format", "json", "-"], log).report();
    assert_eq!(report["cause"]["remedy"], "Write `--batch-size` for `--batch_size`.");
}

#[test]
fn a_helper_for_bash_is_started_with_bash() {
    let body = "name=liver_1\necho ${name/_1/}\n";
    for (first_line, command) in [
        ("#!/bin/bash", "sh merge.sh"),
        ("#!/bin/bash", "/bin/sh -e \"$PWD/merge.sh\""),
        ("#!/bin/sh", "./merge.sh"),
    ] {
        let user = User::new();
        user.write("merge.sh", format!("{first_line}\n{body}")).chmod("merge.sh", 0o755);
        // Where sh is bash, nothing fails.
        if user.job(command).submit() != "liver\n" {
            assert_eq!(user.repair(), "liver\n", "{command}");
        }
    }
}

#[test]
fn a_shells_message_is_given_the_scripts_name_and_line_even_without_probes() {
    let env = TestEnv::new();
    env.write("job.sh", "#!/bin/bash\necho start\necho ${data.path}\n");
    env.write(
        "job.err",
        "/var/spool/slurmd/job7/slurm_script: line 3: ${data.path}: bad substitution\n",
    );
    let args = ["explain", "--no-probe", "--script", "job.sh", "job.err"];
    assert!(env.run(&args).stdout.contains("Your script: job.sh:3\n    echo ${data.path}\n"));
    let report = env.run(&[&args[..], &["--format", "json"]].concat()).report();
    let frame = &report["cause"]["frame"];
    assert_eq!((&frame["file"], &frame["code"]), (&json!("job.sh"), &json!("echo ${data.path}")));
}

#[test]
fn a_raise_is_shown_with_its_condition_and_the_command_that_ran_it() {
    let source = "n = 3\nif n < 5:\n    a = 1\n    b = 2\n    c = 3\n    raise ValueError(\n        'few')\n";
    let user = User::new();
    user.write("fit.py", source).job("echo start\npython3 fit.py");
    let cause = cause(&user);
    let lines: Vec<&Value> =
        cause["frame"]["source"].as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert_eq!(lines, [2, 6, 7]);
    assert_eq!(
        cause["script_line"],
        json!({"file": "job.sh", "line": 4, "code": "python3 fit.py"})
    );
    assert!(
        user.run(&["explain", "job.log"]).stdout.contains("    2 | if n < 5:\n  > 6 |     raise")
    );

    user.write("fit.py", format!("import os\n{source}"));
    assert_eq!(user.fix()["frame"]["source"], json!([]));
}

#[test]
fn no_line_is_quoted_where_two_commands_fit() {
    let user = User::new();
    user.write("fit.py", "import sys\nprint(1 / int(sys.argv[1]))\n");
    assert_eq!(cause(user.job("python3 fit.py 1\npython3 fit.py 0"))["script_line"], Value::Null);
}

#[test]
fn the_shells_line_number_tells_which_script_wrote_a_log_with_slurms_own_name() {
    let user = User::new();
    let script = |commands: &str| format!("#!/bin/bash\n#SBATCH --time=5\n{commands}\n");
    user.write("steps/trim.sh", script("date\ntrimmer reads"));
    user.write("steps/align.sh", script("date\naligner reads"));
    let said = "/var/spool/slurmd/job7/slurm_script: line 4: aligner: command not found\n";
    user.write("slurm-7.out", said);
    let line = || {
        let report = user.run(&["explain", "--format", "json", "slurm-7.out"]).report();
        report["cause"]["script_line"].clone()
    };
    assert_eq!(line()["file"], "steps/align.sh");

    // The only script beside the log is another job's.
    user.write("plot.sh", script("date\nplotter $reads"));
    assert_eq!(line()["file"], "steps/align.sh");
    user.write("steps/align.sh", script("aligner reads\ndate"));
    assert_eq!(line(), Value::Null);
}

#[test]
fn a_failed_activation_gets_its_own_fix_beside_another_fault() {
    let user = User::new();
    user.job("source ~/venvs/gone/bin/activate\npython3 -c 'x = ('").submit();
    let answer = user.run(&["explain", "job.log"]).stdout;
    let (first, second) = answer.split_once("A second fault:").expect(&answer);
    assert!(first.contains("never closed") && second.contains("Fix:"), "{answer}");

    user.job("source ~/venvs/gone/bin/activate\nseq -f 'step %g' 99\npython3 -c 'x = ('").submit();
    assert!(!user.run(&["explain", "job.log"]).stdout.contains("A second fault:"));
}
