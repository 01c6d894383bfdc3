//! Commands that the shell does not find.

use super::modules::Site;

#[test]
fn a_typo_is_corrected_wherever_it_is_run() {
    Site::new().assert_repaired("set -e\nehco one\nehco two", "one\ntwo");
    Site::new().assert_repaired("basenam /a/ran-it", "ran-it\n");
}

#[test]
fn another_program_of_a_like_name_is_not_put_in() {
    let site = Site::new();
    site.command("~/tools-bin/blast", "blast").0.write("~/.profile", "PATH=$PATH:~/tools-bin\n");
    site.assert_only_told("blastn x", &["blast"]);
}

#[test]
fn a_program_in_the_folder_gets_its_dot_slash_and_x_bit() {
    let site = Site::new();
    site.command("analyse", "mine").0.chmod("analyse", 0o644);
    site.assert_repaired("analyse", "ran mine");
}

#[test]
fn unpacked_software_is_put_on_the_path() {
    let site = Site::new();
    site.command("~/software/kit-2.1/bin/aligner", "kit");
    site.assert_repaired("aligner", "ran kit");
}

#[test]
fn a_module_is_loaded_after_the_purge() {
    let site = Site::new();
    site.supply("Core", "blast-plus/2.14", "blastn").0.write("~/.profile", "ml blast-plus\n");
    site.assert_repaired("module purge\nfor i in 1 2; do\n  blastn\ndone", "ran blast-plus");
}

#[test]
fn two_suppliers_are_both_shown() {
    let site = Site::new();
    site.supply("Core", "mpich/4", "hydra").supply("Core", "impi/21", "hydra");
    site.assert_only_told("hydra", &["module load mpich/4", "module load impi/21"]);
}

#[test]
fn an_overwritten_path_is_restored() {
    let site = Site::new();
    site.0.write("data/x.txt", "the data\n");
    site.assert_repaired("export PATH=~/own\ncat data/x.txt", "the data");
    site.assert_repaired("PATH=data\ncat $PATH/x.txt", "the data");
}

#[test]
fn the_modules_of_later_programs_are_loaded_too() {
    let site = Site::new();
    site.supply("Core", "bwa/0.7", "bwa").supply("Core", "SAMtools/1.17", "samtools");
    site.assert_repaired("set -e\nbwa\nsamtools", "ran bwa/0.7\nran SAMtools");
}

#[test]
fn a_module_is_not_offered_to_a_container() {
    let site = Site::new();
    site.supply("Core", "bwa/0.7", "bwa").0.job("apptainer exec tools.sif sh align.sh");
    site.0.write("job.log", "align.sh: 3: bwa: not found\n");
    let cause = site.explain_log();
    assert!(cause["id"] == "shell/command-not-found" && cause["action"].is_null(), "{cause:#}");
}
