//! R's libraries, laid out as R installs them.

use serde_json::Value;

use super::User;

fn package(user: &User, library: &str, name: &str, built_by: &str) {
    let built = format!("R {built_by}; x86_64-pc-linux-gnu; 2024-01-01 00:00:00 UTC; unix");
    user.write(&format!("{library}/{name}/DESCRIPTION"), format!("Version: 1.2\nBuilt: {built}\n"));
}

/// R 4.3 has failed to attach `name`.
fn user_lacking(name: &str) -> User {
    let user = User::new();
    package(&user, "~/lib/R/library", "stats", "4.3.2");
    let log = format!("Error in library({name}) : there is no package called '{name}'\n");
    user.write("~/bin/Rscript", "").write("fit.R", format!("library({name})\n"));
    user.job("Rscript fit.R").write("job.log", log + "Execution halted\n");
    user
}

fn last_command(cause: &Value) -> &str {
    cause["action"]["commands"].as_array().unwrap().last().unwrap().as_str().unwrap()
}

#[test]
fn a_library_that_has_the_package_is_named_in_the_script() {
    let user = user_lacking("lme4");
    package(&user, "~/Rlibs", "lme4", "4.3.1");
    user.fix();
    assert!(user.read("job.sh").contains("export R_LIBS=~/Rlibs${R_LIBS:+:$R_LIBS}\nRscript"));
}

#[test]
fn a_package_built_for_another_r_is_installed_again() {
    let user = user_lacking("lme4");
    package(&user, "~/R/x86_64-pc-linux-gnu-library/4.1", "lme4", "4.1.0");
    let cause = user.fix();
    let start = "R_LIBS=~/R/x86_64-pc-linux-gnu-library/4.3 Rscript -e 'install.packages(\"lme4\"";
    assert!(last_command(&cause).starts_with(start), "{cause:#}");
    assert!(cause["action"]["diff"].is_null());
}

#[test]
fn bioconductor_has_its_own_installer() {
    let cause = user_lacking("DESeq2").fix();
    assert!(last_command(&cause).contains("BiocManager::install(\"DESeq2\""), "{cause:#}");
}
