//! Missing libraries and crashes, in files that gcc builds.

use super::modules::Site;

impl Site {
    fn build(&self, file: &str, source: &str, options: &str) -> &Site {
        self.0.write("code.c", source);
        let outcome = self
            .0
            .shell(&format!("mkdir -p $(dirname {file}) && gcc -w -o {file} code.c {options}"));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        self
    }

    /// It has one function, which returns `value`.
    fn library(&self, file: &str, function: &str, value: &str, options: &str) -> &Site {
        let name = file.rsplit('/').next().unwrap();
        let source = format!("int inner(void);\nint {function}(void) {{ return {value}; }}");
        self.build(file, &source, &format!("-shared -fPIC -Wl,-soname,{name} {options}"))
    }

    fn program(&self, libraries: &str) -> &Site {
        let source =
            "#include <stdio.h>\nint outer(void);\nint main() { printf(\"got %d\", outer()); }";
        self.build("model", source, libraries)
    }

    fn assert_crash_at(&self, place: &str) {
        let cause = self.explain_log();
        assert!(
            cause["observations"].to_string().contains(place),
            "{}{cause:#}",
            self.0.read("job.log")
        );
    }
}

#[test]
fn what_a_missing_library_lacks_in_turn_is_supplied_too() {
    let site = Site::new();
    let inner = "~/site/apps/grid/1/lib/libgrid.so.1";
    site.module("Core", "grid/1", "").library(inner, "inner", "40", "");
    site.library("lib/libflow.so.2", "outer", "inner() + 2", inner);
    site.program(&format!("lib/libflow.so.2 {inner} -Wl,--as-needed"));
    site.assert_repaired("set -u\n./model", "got 42");
}

#[test]
fn the_loaded_module_gives_way_to_the_version_that_has_the_library() {
    let site = Site::new();
    for version in ["1", "2"] {
        let file = format!("~/site/apps/mesh/{version}/lib/libmesh.so.{version}");
        site.module("Core", &format!("mesh/{version}"), "").library(&file, "outer", version, "");
    }
    site.program("~/site/apps/mesh/1/lib/libmesh.so.1");
    let script = site.assert_repaired("module load mesh\n./model", "got 1");
    assert!(script.contains("\nmodule load mesh/1\n./model"), "{script}");
    site.0.shell("rm -r ~/site/apps/mesh/1");
    site.assert_only_told("./model", &["libmesh.so.2 in the module mesh/2", "Rebuild"]);
}

#[test]
fn a_runtime_with_the_symbols_version_is_found() {
    let site = Site::new();
    for (gcc, version) in [("9", "GLIBCXX_3.4.28"), ("11", "GLIBCXX_3.4.29")] {
        site.0.write("versions", format!("{version} {{ outer; }};"));
        let file = format!("~/site/apps/gcc/{gcc}/lib/libstdc++.so.6");
        site.library(&file, "outer", gcc, "-Wl,--version-script=versions");
        site.module("Core", &format!("gcc/{gcc}"), "");
    }
    site.program("~/site/apps/gcc/11/lib/libstdc++.so.6");
    site.assert_repaired("module load gcc/9\n./model", "got 11");
}

const CRASHING: &str = "#include <execinfo.h>
#include <signal.h>
#include <string.h>
void report(int number) {
    void *frames[20];
    backtrace_symbols_fd(frames, backtrace(frames, 20), 2);
    signal(number, SIG_DFL);
}
int *cells;
void relax(int how) {
    if (how == 2)
        strcpy((char *)cells, strerror(how));
    cells[how] = 1;
}
int main(int count, char **words) {
    signal(SIGSEGV, report);
    relax(count);
}";

#[test]
fn a_backtrace_of_glibc_becomes_a_line() {
    for options in ["-g", "-g -rdynamic", "-g -no-pie"] {
        let site = Site::new();
        site.build("model", CRASHING, options).explain("./model");
        site.assert_crash_at("code.c:13, in relax: cells[how] = 1;");
        site.explain("./model in-the-library");
        site.assert_crash_at("code.c:12, in relax");
    }
}

#[test]
fn the_same_addresses_are_read_as_fortran_and_open_mpi_print_them() {
    type Format = fn(usize, &str, u64) -> String;
    let formats: [(&str, &str, Format); 3] = [
        (
            "-g -no-pie",
            "forrtl: severe (174): SIGSEGV, segmentation fault occurred",
            |_, image, at| {
                format!(
                    "{:18} {at:016X}  Unknown  Unknown  Unknown",
                    image.rsplit('/').next().unwrap()
                )
            },
        ),
        ("-g -no-pie", "[cn1:77] Signal: Segmentation fault (11)", |depth, image, at| {
            format!("[cn1:77] [ {depth}] {image}[{at:#x}]")
        }),
        (
            "-g",
            "Program received signal SIGSEGV: Segmentation fault - invalid memory reference.",
            |depth, _, at| format!("#{depth}  {at:#x} in ???"),
        ),
    ];
    for (options, message, format) in formats {
        let site = Site::new();
        site.build("model", CRASHING, options).0.job("./model");
        let log = site.submit();
        let frames = log.lines().filter_map(|line| {
            let address = line.strip_suffix(']')?.rsplit_once("[0x")?.1;
            Some((line.split(['(', '[']).next()?, u64::from_str_radix(address, 16).ok()?))
        });
        let lines = frames.skip(1).enumerate().map(|(depth, (image, at))| format(depth, image, at));
        site.0.write("job.log", format!("{message}\n{}\n", lines.collect::<Vec<_>>().join("\n")));
        site.assert_crash_at("code.c:13");
    }
}

#[test]
fn a_rebuilt_program_gives_no_line() {
    let site = Site::new();
    site.build("model", CRASHING, "-g").explain("./model");
    site.0.shell("touch -d tomorrow model");
    site.assert_crash_at("rebuilt since");
}

#[test]
fn a_program_without_debug_information_is_to_be_rebuilt() {
    let site = Site::new();
    site.build("model", CRASHING, "");
    site.assert_only_told("./model 1 2", &["no debug information", "--args ./model 1 2"]);
}
