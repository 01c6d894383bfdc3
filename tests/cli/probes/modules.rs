//! Modules, with the real Lmod.

use serde_json::Value;

use super::User;
use crate::env::Outcome;

const LMOD: &str = "/usr/share/lmod/lmod";

/// A user whose shell has set up Lmod for the modules in `~/site/Core`.
pub struct Site(pub User);

impl Site {
    pub fn new() -> Site {
        let site = Site(User::new());
        site.module("Core", "cmake/3.27.7", "");
        site
    }

    /// With two compilers, and an MPI for each.
    fn with_hierarchy() -> Site {
        let site = Site::new();
        let opens = |family, level: &str| {
            let folder = site.0.path(&format!("~/site/{level}"));
            format!("family('{family}')\nprepend_path('MODULEPATH', {folder:?})")
        };
        for (gcc, mpi) in [("12", "4"), ("13", "5")] {
            site.module("Core", &format!("gcc/{gcc}"), &opens("compiler", &format!("gcc{gcc}")));
            let level = format!("gcc{gcc}");
            site.module(&level, &format!("openmpi/{mpi}"), &opens("mpi", &format!("mpi{mpi}")));
        }
        site
    }

    /// Its files are in `~/site/apps/NAME`.
    pub fn module(&self, level: &str, name: &str, more: &str) -> &Site {
        let root = self.0.path(&format!("~/site/apps/{name}"));
        let text = format!(
            "local root = {root:?}\n{more}\nprepend_path('PATH', pathJoin(root, 'bin'))\n\
             prepend_path('LD_LIBRARY_PATH', root .. '/lib')\n"
        );
        self.0.write(&format!("~/site/{level}/{name}.lua"), text);
        self
    }

    /// A module with a command that prints the module's name.
    pub fn supply(&self, level: &str, name: &str, command: &str) -> &Site {
        self.command(&format!("~/site/apps/{name}/bin/{command}"), name).module(level, name, "")
    }

    pub fn command(&self, path: &str, says: &str) -> &Site {
        self.0.write(path, format!("#!/bin/sh\necho ran {says}\n")).chmod(path, 0o755);
        self
    }

    /// Runs shell code after the user's login.
    fn in_shell(&self, code: &str) -> Outcome {
        let login = format!("export MODULEPATH=~/site/Core\n. {LMOD}/init/bash\n. ~/.profile");
        let mut bash = self.0.program("/bin/bash");
        bash.env("PATH", "/usr/bin:/bin");
        let binary = self.0.binary.try_clone().unwrap();
        let code =
            format!("{{ {login}; }} 2>/dev/null\nslurmdoc() {{ /proc/self/fd/0 \"$@\"; }}\n{code}");
        Outcome::of(bash.stdin(binary).args(["-c", &code]))
    }

    pub fn submit(&self) -> String {
        self.0.write("~/.spool/job7/slurm_script", self.0.read("job.sh"));
        self.in_shell("bash ~/.spool/job7/slurm_script >job.log 2>&1");
        self.0.read("job.log")
    }

    /// The cause, with `--fix`, of a job that runs `commands`.
    pub fn explain(&self, commands: &str) -> Value {
        self.0.job(commands);
        self.submit();
        self.explain_log()
    }

    pub fn explain_log(&self) -> Value {
        let outcome = self.in_shell("slurmdoc explain --no-slurm --fix --format json job.log");
        outcome.report()["cause"].clone()
    }

    /// Returns the mended script, whose log must have `line`.
    #[track_caller]
    pub fn assert_repaired(&self, commands: &str, line: &str) -> String {
        let cause = self.explain(commands);
        for command in cause["action"]["commands"].as_array().into_iter().flatten() {
            self.in_shell(command.as_str().unwrap());
        }
        let log = self.submit();
        assert!(cause["action"].is_object() && log.contains(line), "{log}{cause:#}");
        self.0.read("job.sh")
    }

    /// Nothing is edited, and the answer has every one of `words`.
    #[track_caller]
    pub fn assert_only_told(&self, commands: &str, words: &[&str]) {
        let cause = self.explain(commands);
        let said = format!("{} {}", cause["observations"], cause["remedy"]);
        assert!(cause["action"].is_null() && words.iter().all(|it| said.contains(it)), "{cause:#}");
    }

    fn check(&self, commands: &str) -> String {
        self.0.job(commands);
        self.in_shell("slurmdoc check --no-slurm job.sh").stdout
    }
}

#[test]
fn a_misspelt_module_gets_its_whole_chain() {
    let site = Site::with_hierarchy();
    site.supply("mpi4", "gromacs/2023.3", "gmx");
    let script = site.assert_repaired("module load gromcas/2023.3\ngmx", "ran gromacs/2023.3");
    assert!(script.contains("module load gcc/12 openmpi/4 gromacs/2023.3\n"), "{script}");
}

#[test]
fn the_build_for_the_scripts_own_compiler_is_taken() {
    let site = Site::with_hierarchy();
    site.supply("mpi4", "lammps/1.0", "lmp").supply("mpi5", "lammps/2.0", "lmp");
    site.assert_repaired("module load gcc/12 lammps\nlmp", "ran lammps/1.0");
}

#[test]
fn a_toolchain_is_exchanged_only_if_nothing_else_needs_it() {
    let site = Site::with_hierarchy();
    site.supply("mpi5", "lammps/2.0", "lmp").supply("gcc12", "bwa/0.7", "bwa");
    let script = site.assert_repaired("ml gcc/12\nml openmpi/4\nml lammps\nlmp", "ran lammps");
    assert!(script.contains("ml gcc/13\nml openmpi/5\n"), "{script}");
    site.assert_only_told("ml gcc/12 bwa\nml lammps\nlmp", &["bwa", "gcc/13 openmpi/5 lammps/2.0"]);
}

#[test]
fn every_load_of_the_script_is_mended_at_once() {
    let site = Site::new();
    site.supply("Core", "SAMtools/1.17-GCC-12.2.0", "samtools").supply("Core", "BWA/0.7.18", "bwa");
    let commands = "set -e\nmodule load samtools/1.17\nmodule load BWA/0.7.17\nsamtools\nbwa";
    site.assert_repaired(commands, "ran BWA/0.7.18");
}

#[test]
fn of_easybuilds_builds_the_one_for_the_loaded_toolchain_is_taken() {
    let site = Site::new();
    for gcc in ["11.3.0", "12.2.0"] {
        let needs = format!("if not isloaded('GCC/{gcc}') then load('GCC/{gcc}') end");
        let name = format!("BWA/0.7.17-GCC-{gcc}");
        site.module("Core", &format!("GCC/{gcc}"), "");
        site.supply("Core", &name, "bwa").module("Core", &name, &needs);
    }
    site.assert_repaired("module load GCC/11.3.0\nbwa", "ran BWA/0.7.17-GCC-11.3.0");
}

#[test]
fn another_major_version_or_program_is_only_shown() {
    let site = Site::new();
    site.supply("Core", "gromacs/2023.3", "gmx").supply("Core", "blast/2.14", "blastn");
    site.assert_only_told("module load gromacs/2019.6\ngmx", &["gromacs/2023.3"]);
    site.assert_only_told("module load blat\nblat", &["blat"]);
    site.module("Core", "cmake/3.27.9", "");
    site.assert_only_told("set -e\nmodule load cmake/3.27.4", &["3.27.7", "3.27.9"]);
}

#[test]
fn a_module_of_ones_own_gets_its_folder_used() {
    let site = Site::new();
    site.command("~/solver/bin/solve", "mine");
    let text = "#%Module\nprepend-path PATH $env(HOME)/solver/bin\n";
    site.0.write("~/modulefiles/solver/1.0", text);
    let script = site.assert_repaired("module load solver\nsolve", "ran mine");
    assert!(script.contains("module use ~/modulefiles\n"), "{script}");
}

#[test]
fn prerequisites_are_loaded_in_order() {
    let site = Site::new();
    site.supply("Core", "vasp/6", "vasp").module("Core", "vasp/6", "prereq('impi')");
    site.module("Core", "impi/21", "prereq('intel/23')").module("Core", "intel/23", "");
    site.assert_repaired("module load vasp/6\nvasp", "ran vasp/6");
}

#[test]
fn an_inherited_rival_is_unloaded() {
    let site = Site::new();
    site.supply("Core", "intel/23", "ifx").module("Core", "intel/23", "conflict('cmake')");
    site.0.write("~/.profile", "module load cmake\n");
    site.assert_repaired("module load intel/23\nifx", "ran intel/23");
}

#[test]
fn lmods_cache_tells_what_a_modulefile_computes() {
    let site = Site::new();
    let computed = "prepend_path('MODULEPATH', (root:gsub('apps/gcc/13', 'gcc13')))";
    site.module("Core", "gcc/13", computed).supply("gcc13", "bwa/0.7", "bwa");
    site.0.write(
        "~/.lmodrc.lua",
        format!("scDescriptT = {{{{dir = {:?}}}}}", site.0.path("~/cache")),
    );
    site.in_shell(&format!("mkdir ~/cache; {LMOD}/libexec/spider -o spiderT $MODULEPATH >~/spiderT.lua; mv ~/spiderT.lua ~/cache"));
    site.assert_repaired("bwa", "ran bwa/0.7");
}

#[test]
fn check_knows_what_the_shell_has_loaded_until_a_purge() {
    let site = Site::with_hierarchy();
    site.supply("gcc12", "bwa/0.7", "bwa").0.write("~/.profile", "module load gcc/12\n");
    let said = site.check("module load bwa\nbwa");
    assert!(!said.contains("-module]"), "{said}");
    assert!(site.check("module purge\nmodule load bwa\nbwa").contains("check/hidden-module"));
    assert!(site.check("module load bwa/9\nbwa").contains("check/unknown-module"));
}

#[test]
fn check_is_silent_with_no_module_system() {
    let user = User::new();
    let outcome = user.job("module load anything").run(&["check", "job.sh"]);
    assert!(outcome.status == 0 && !outcome.stdout.contains("-module]"), "{outcome:?}");
}

#[test]
fn a_quoted_or_computed_name_is_replaced_whole() {
    let site = Site::with_hierarchy();
    site.supply("gcc12", "bwa/0.7", "bwa");
    site.assert_repaired("V=0.7\nmodule load \"bwa/$V\"\nbwa", "ran bwa/0.7");
}
