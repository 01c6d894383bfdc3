//! The batch size that a job ran with, wherever it is set.

use super::User;

const FAIL: &str = "raise RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB')\n";
const PARSER: &str = "import argparse\nparser = argparse.ArgumentParser()\n\
    parser.add_argument('--batch_size', type=int,\n                    default=64)\n\
    parser.add_argument('--config')\nparser.add_argument('--max_length')\n\
    def load(batch_size=8): pass\n";

fn remedy(source: &str, commands: &str) -> String {
    let user = User::new();
    user.write("train.py", format!("{source}{FAIL}"));
    user.write("small.yaml", "data:\n  # batch_size: 2\n  batch_size: 48\n");
    user.job(commands).submit();
    user.fix()["remedy"].as_str().unwrap().to_owned()
}

#[test]
fn the_script_overrules_a_file_of_settings_and_that_the_default() {
    for (arguments, wanted) in [
        ("", "`--batch_size` from 64 to 32, on line 3 of `train.py`"),
        ("--config small.yaml", "`batch_size` from 48 to 24, on line 3 of `small.yaml`"),
        ("--config small.yaml \\\n --batch_size=16", "from 16 to 8, on line 4 of `job.sh`"),
        ("--batch_size 1 --max_length 2048", "`--max_length` from 2048 to 1024"),
    ] {
        let remedy = remedy(PARSER, &format!("python3 train.py {arguments}"));
        assert!(remedy.contains(wanted), "{arguments}: {remedy}");
    }
    assert!(remedy(PARSER, "BS=12\npython3 train.py --batch_size $BS").contains("`BS` from 12"));
    assert!(remedy("BATCH_SIZE = 10\n", "python3 train.py").contains("`BATCH_SIZE` from 10"));
}

#[test]
fn no_value_is_given_where_it_is_computed_or_there_are_two() {
    for (source, commands) in [
        (PARSER, "python3 train.py --batch_size $((2 * 4))"),
        ("dict(batch_size=4)\ndict(batch_size=32)\n", "python3 train.py"),
        ("batch_size = 4 * 8\n", "python3 train.py"),
    ] {
        let remedy = remedy(source, commands);
        assert!(remedy.starts_with("Halve the batch size"), "{commands}: {remedy}");
    }
}

#[test]
fn the_epochs_that_are_left_set_the_time() {
    let user = User::new();
    user.write("job.sh", "#!/bin/bash\n#SBATCH -o job.log -t 60\npython3 train.py --epochs 20\n");
    let epochs: String = (1..=4).map(|it| format!("Epoch 00{it}: loss 0.{it}\n")).collect();
    let stop =
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 DUE TO TIME LIMIT ***";
    user.write("job.log", format!("{epochs}{stop}\n")).fix();
    assert!(user.read("job.sh").contains("06:15:00"), "{}", user.read("job.sh"));
}
