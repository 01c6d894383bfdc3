//! Python environments, with real venvs.

use serde_json::Value;

use super::User;

/// Each package is `NAME-VERSION`, and prints that when it is imported.
fn venv(user: &User, path: &str, packages: &[&str]) {
    assert_eq!(user.shell(&format!("python3 -m venv --without-pip {path}")).status, 0);
    for package in packages {
        let name = package.split('-').next().unwrap();
        install(user, path, &format!("{name}/__init__.py"), &format!("print('{package}')\n"));
        install(user, path, &format!("{package}.dist-info/METADATA"), "");
    }
}

fn install(user: &User, venv: &str, file: &str, text: &str) {
    let python = user.path(venv).join("lib").read_dir().unwrap().next().unwrap().unwrap();
    let python = python.file_name().into_string().unwrap();
    user.write(&format!("{venv}/lib/{python}/site-packages/{file}"), text);
}

/// Its job activates `~/venvs/ml`, which has only pip and numpy, and runs `source`.
fn user_running(source: &str) -> User {
    let user = User::new();
    venv(&user, "~/venvs/ml", &["pip-24.0", "numpy-2.1.3"]);
    user.write("run.py", source).job("source ~/venvs/ml/bin/activate\npython run.py");
    user
}

fn cause(user: &User) -> Value {
    user.submit();
    user.fix()
}

fn findings_of_check(user: &User) -> String {
    user.run(&["check", "--no-slurm", "job.sh"]).stdout
}

#[test]
fn the_one_environment_with_every_import_is_activated() {
    let user = user_running("import pandas\nimport steps\n");
    user.write("steps.py", "import xarray\n");
    venv(&user, "~/venvs/plots", &["pandas-1.5.3"]);
    venv(&user, "~/venvs/analysis", &["pandas-2.2.1", "xarray-1.0"]);
    assert_eq!(user.repair(), "pandas-2.2.1\nxarray-1.0\n");
}

#[test]
fn of_two_environments_that_fit_both_are_shown_and_none_is_taken() {
    let user = user_running("import pandas\n");
    venv(&user, "~/venvs/one", &["pandas-1.5.3"]);
    venv(&user, "~/venvs/two", &["pandas-2.2.1"]);
    let cause = cause(&user);
    let remedy = cause["remedy"].as_str().unwrap();
    assert!(remedy.contains("venvs/one") && remedy.contains("venvs/two"), "{cause:#}");
    assert!(user.read("job.sh").contains("venvs/ml"));
}

#[test]
fn an_environment_must_also_serve_the_scripts_other_programs() {
    let user = user_running("import pandas\n");
    user.write("first.py", "import numpy\n");
    user.job("source ~/venvs/ml/bin/activate\npython first.py\npython run.py");
    venv(&user, "~/venvs/analysis", &["pandas-2.2.1"]);
    let commands = &cause(&user)["action"]["commands"];
    assert_eq!(commands[0], "~/venvs/ml/bin/python -m pip install pandas");
}

#[test]
fn packages_are_installed_under_their_real_names() {
    let user = user_running("import sklearn\nfrom google.protobuf import text_format\n");
    let commands = &cause(&user)["action"]["commands"];
    assert_eq!(commands[0], "~/venvs/ml/bin/python -m pip install scikit-learn protobuf");

    let blind = user.run(&["explain", "--no-probe", "job.log"]).stdout;
    assert!(blind.contains("pip install scikit-learn\n") && !blind.contains("pillow"), "{blind}");
}

#[test]
fn an_editable_install_counts() {
    let user = user_running("import meshkit\n");
    user.write("~/code/lib/meshkit.py", "print('editable')\n");
    venv(&user, "~/venvs/dev", &[]);
    install(&user, "~/venvs/dev", "meshkit.pth", user.path("~/code/lib").to_str().unwrap());
    assert_eq!(user.repair(), "editable\n");
}

#[test]
fn an_activation_in_a_sourced_file_is_followed() {
    let user = user_running("import pandas\n");
    user.write("setup.sh", "source ~/venvs/ml/bin/activate\n")
        .job("source setup.sh\npython run.py");
    venv(&user, "~/venvs/analysis", &["pandas-2.2.1"]);
    assert_eq!(user.repair(), "pandas-2.2.1\n");
}

#[test]
fn an_interpreter_in_a_variable_is_changed_where_it_is_set() {
    let user = user_running("import pandas\n");
    user.job("PY=$HOME/venvs/ml/bin/python\n$PY run.py\n\"$PY\" run.py");
    venv(&user, "~/venvs/analysis", &["pandas-2.2.1"]);
    assert_eq!(user.repair(), "pandas-2.2.1\npandas-2.2.1\n");
}

#[test]
fn a_first_line_that_bypasses_the_environment_is_overruled() {
    let user = user_running("#!/usr/bin/python3 -S\nimport labtools\n");
    install(&user, "~/venvs/ml", "labtools.py", "print('found')\n");
    user.chmod("run.py", 0o755).job("source ~/venvs/ml/bin/activate\n./run.py");
    assert_eq!(user.repair(), "found\n");
}

#[test]
fn own_code_is_put_on_the_path_but_a_wrapper_is_not() {
    let user = user_running("from galfit import fit\n");
    user.write("src/galfit/__init__.py", "fit = print('own')\n");
    assert_eq!(user.repair(), "own\n");

    user.write("run.py", "import wandb\n").write("loggers/wandb.py", "import wandb\n");
    assert_eq!(cause(&user)["action"]["commands"][0], "~/venvs/ml/bin/python -m pip install wandb");
}

#[test]
fn a_program_that_hides_a_library_is_renamed() {
    let user = user_running("");
    user.write("csv.py", "import csv\nprint(csv.QUOTE_ALL)\n");
    user.job("source ~/venvs/ml/bin/activate\npython csv.py");
    assert_eq!(user.repair(), "1\n");
}

#[test]
fn the_versions_behind_a_mismatch_are_stated_and_the_projects_pin_is_taken() {
    let user = user_running("from numpy import gone\n");
    user.write("requirements.txt", "numpy==1.26.4\n");
    let cause = cause(&user);
    assert_eq!(cause["observations"][0], "job.sh:3 activates ~/venvs/ml, which has numpy 2.1.3");
    assert_eq!(
        cause["action"]["commands"][0],
        "~/venvs/ml/bin/python -m pip install numpy==1.26.4"
    );
}

#[test]
fn a_misspelt_environment_is_mended_but_a_numbered_one_is_not() {
    let user = user_running("import pandas\n");
    venv(&user, "~/venvs/paper2023", &["pandas-2.2.1"]);
    user.job("set -e\nsource ~/venvs/papre2023/bin/activate\npython run.py");
    assert_eq!(user.repair(), "pandas-2.2.1\n");

    user.job("set -e\nsource ~/venvs/paper2024/bin/activate\npython run.py");
    assert_eq!(cause(&user)["id"], "pip/venv-not-found");
    assert!(user.read("job.sh").contains("paper2024"));
}

#[test]
fn check_foresees_a_missing_import_and_a_missing_environment() {
    let user = user_running("import numpy\nimport yaml\n");
    assert!(findings_of_check(&user).contains("pip install pyyaml"));
    user.job("source ~/venvs/ML/bin/activate\npython run.py");
    assert!(findings_of_check(&user).contains("+ source ~/venvs/ml/bin/activate"));
}

#[test]
fn check_is_silent_about_what_it_cannot_know() {
    let user = user_running("");
    for source in [
        "def plot():\n    import yaml\n",
        "import sys\nsys.path.append('vendor')\nimport yaml\n",
        "'''\nimport yaml\n'''\n",
    ] {
        assert!(!findings_of_check(user.write("run.py", source)).contains("yaml"), "{source}");
    }
    user.write("run.py", "import yaml\n");
    for step in ["bash prepare.sh", "export PYTHONPATH=$EXTRA", "module load scipy-stack"] {
        user.job(&format!("source ~/venvs/ml/bin/activate\n{step}\npython run.py"));
        assert!(!findings_of_check(&user).contains("yaml"), "{step}");
    }
}

#[test]
fn imports_that_were_not_reached_are_named_where_the_python_is_unknown() {
    let user = User::new();
    user.write("fit.py", "import os\nimport zorpkit\nimport json, helper\nimport sklearn.svm\n");
    user.write("helper.py", "")
        .job("source \"$(tool where)/activate\" 2>/dev/null\npython3 fit.py");
    user.submit();
    let remedy = user.fix()["remedy"].to_string();
    assert!(remedy.contains("install zorpkit") && remedy.contains("`scikit-learn`"), "{remedy}");
}
