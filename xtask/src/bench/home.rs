//! An ordinary home, with jobs that failed in it, for the probes to look at.

use std::fs;
use std::path::Path;

use anyhow::Result;

const ENVIRONMENTS: usize = 10;
const PACKAGES: usize = 200;
const DATA_FILES: usize = 3000;
const MODULES: usize = 5000;
const SCRIPT: &str = "/var/spool/slurmd/job00007/slurm_script";

/// Returns what each job lacks, and its log.
pub fn write(home: &str) -> Result<Vec<(&'static str, String)>> {
    let file = |name: &str, text: &str| {
        let path = Path::new(home).join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, text))
    };
    for number in 0..ENVIRONMENTS {
        let venv = format!("venvs/env{number}");
        file(&format!("{venv}/pyvenv.cfg"), "home = /usr/bin\nversion = 3.11.2\n")?;
        file(&format!("{venv}/bin/activate"), "")?;
        file(&format!("{venv}/bin/python"), "")?;
        let own = (0..PACKAGES).map(|package| format!("package{package}"));
        for name in own.chain((number == 7).then(|| "gridlib".to_owned())) {
            let place = format!("{venv}/lib/python3.11/site-packages/{name}");
            file(&format!("{place}/__init__.py"), "")?;
            file(
                &format!("{place}-1.0.dist-info/METADATA"),
                &format!("Name: {name}\nVersion: 1.0\n"),
            )?;
        }
    }
    for number in 0..DATA_FILES {
        file(&format!("project/data/set{}/sample_{number}.csv", number % 30), "")?;
    }
    for number in 0..MODULES {
        let (name, version) = (format!("tool{}", number / 5), number % 5);
        let lua = format!("prepend_path(\"PATH\", \"/opt/apps/{name}/1.{version}/bin\")\n");
        file(&format!("modules/{name}/1.{version}.lua"), &lua)?;
    }
    file("project/fit.py", "import gridlib\n")?;
    let traceback = "Traceback (most recent call last):\n  File \"fit.py\", line 1, in <module>\n    \
                     import gridlib\nModuleNotFoundError: No module named 'gridlib'";
    let jobs = [
        (
            "a Python package",
            "source ~/venvs/env1/bin/activate\npython fit.py",
            traceback.to_owned(),
        ),
        ("a file", "cat answers.csv", "cat: answers.csv: No such file or directory".to_owned()),
        ("a command", "zorp input", format!("{SCRIPT}: line 3: zorp: command not found")),
    ];
    let mut failures = Vec::new();
    for (number, (what, commands, log)) in jobs.into_iter().enumerate() {
        let script = format!("#!/bin/bash\n#SBATCH --output=job{number}.log\n{commands}\n");
        file(&format!("project/job{number}.sh"), &script)?;
        file(&format!("project/job{number}.log"), &(log + "\n"))?;
        failures.push((what, format!("{home}/project/job{number}.log")));
    }
    Ok(failures)
}
