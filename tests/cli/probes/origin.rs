//! Messages that the user's own programs print, with no traceback.

use serde_json::{Value, json};

use super::User;

const SOLVER: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int rank = 0;
    if (argc != 3) {
        printf("Usage: solver <rows> <blocks> [seed]\n");
        return 1;
    }
    int rows = atoi(argv[1]), blocks = atoi(argv[2]);
    if (rows % blocks != 0)
    {
        if (rank == 0)
            fprintf(stderr,
                    "ERROR: %d rows do not fill %d blocks evenly\n", rows, blocks);
        return 1;
    }
    puts("solved");
}
"#;

fn cause(user: &User, commands: &str) -> Value {
    user.job(commands).submit();
    user.fix()
}

fn assert_says(cause: &Value, wanted: &str) {
    let said = format!("{} {} {}", cause["title"], cause["explanation"], cause["remedy"]);
    assert!(said.contains(wanted), "{cause:#}");
}

#[test]
fn a_programs_own_check_is_shown_with_its_condition() {
    let user = User::new();
    user.write("src/solver.c", SOLVER);
    let cause = cause(&user, "gcc -o solver src/solver.c\n./solver 10 3");
    assert_eq!(
        (&cause["frame"]["file"], &cause["frame"]["line"]),
        (&json!("src/solver.c"), &json!(14))
    );
    assert_says(&cause, "when `rows % blocks != 0` is true");
}

#[test]
fn a_line_below_else_is_reached_when_the_test_is_false() {
    let user = User::new();
    let source = "import sys\nmode = sys.argv[1]\nif mode in ('fit', 'test'):\n    print('ok')\n\
                  else:\n    sys.exit(f'ERROR: nothing to do for {mode}')\n";
    user.write("run.py", source);
    assert_says(&cause(&user, "python3 run.py fti"), "`mode in ('fit', 'test')` is false");
}

#[test]
fn an_exception_that_was_caught_is_let_through() {
    let user = User::new();
    let source = "try:\n    {}['depth']\nexcept Exception as e:\n    print(f'Error while fitting the model: {e}')\n";
    user.write("run.py", source);
    assert_says(&cause(&user, "python3 run.py"), "Add `raise` below line 4");
    user.write("run.py", format!("{source}    raise\n"));
    assert_eq!(cause(&user, "python3 run.py")["id"], "python/key-error");
}

#[test]
fn a_scripts_own_tests_are_put_in_words() {
    let stop = "; then\n  echo \"ERROR: giving up on the sample\"\n  exit 1\nfi";
    for (test, wanted) in [
        ("if [ -z \"$1\" ]", "on the `sbatch` line"),
        ("if [ $# -lt 2 ]", "at least 2"),
        ("if [[ ! -f \"$READS\" ]]", "did not find `$READS`"),
        ("grep -q needle /dev/null\nif [ $? -ne 0 ]", "`grep -q needle /dev/null`"),
    ] {
        assert_says(&cause(&User::new(), &format!("{test}{stop}")), wanted);
    }
}

#[test]
fn no_place_is_named_where_two_fit_or_none_prints() {
    let printer = "if True:\n    print('ERROR: the mesh has too few cells')\n";
    let twice = User::new();
    twice.write("a.py", printer).write("b.py", printer);
    assert_eq!(cause(&twice, "python3 a.py || python3 b.py")["frame"], Value::Null);
    assert_eq!(cause(&twice, "python3 b.py")["frame"]["file"], "b.py");

    let user = User::new();
    user.write("notes.py", "if 'ERROR: the mesh has too few cells' in log:\n    retry()\n");
    user.write("said.txt", "ERROR: the mesh has too few cells\n");
    assert_eq!(cause(&user, "cat said.txt")["frame"], Value::Null);
}

#[test]
fn a_last_line_with_no_alarming_word_is_a_failure_if_an_exit_follows() {
    let program = |ending: &str| {
        let user = User::new();
        let source = format!(
            "import sys\nif len(sys.argv[1]) % 2:\n    print('Please give an even word')\n{ending}"
        );
        user.write("pairs.py", source);
        cause(&user, "python3 pairs.py odd")
    };
    assert_says(&program("    sys.exit(1)\n"), "when `len(sys.argv[1]) % 2` is true");
    for ending in [
        "    sys.exit(0)\n",
        "if False:\n    sys.exit(1)\n",
        "    if 0: sys.exit(1)\n",
        "    sys.exit(1 if False else 0)\n",
        "    die = dict(status=1)\n",
    ] {
        assert_eq!(program(ending), Value::Null, "{ending}");
    }
}

#[test]
fn source_as_an_editor_may_save_it_gives_the_same_answer() {
    let tabs = SOLVER.replace("    ", "\t");
    let mut latin = SOLVER
        .replace("int rank", "/* é */ int rank")
        .chars()
        .map(|c| c as u8)
        .collect::<Vec<u8>>();
    latin.push(b'\n');
    let saved = [SOLVER.replace('\n', "\r\n").into(), format!("\u{feff}{tabs}").into(), latin];
    for source in saved {
        let user = User::new();
        user.write("solver.c", source);
        let cause = cause(&user, "gcc -o solver solver.c\n./solver 10 3");
        assert_says(&cause, "when `rows % blocks != 0` is true");
    }
}

#[test]
fn an_exit_that_is_not_sure_shows_no_failure() {
    let guarded =
        "if true; then\n  echo 'Copying the results home'\n  cp job.sh copy || exit 1\nfi";
    assert_eq!(cause(&User::new(), guarded), Value::Null);

    let body = "(void) {\n    if (1) {\n        puts(\"The mesh is already fine\");\n        return 1;\n    }\n}\n";
    let program = |source: String| {
        let user = User::new();
        user.write("mesh.c", format!("#include <stdio.h>\n{source}"));
        cause(&user, "gcc -o mesh mesh.c\n./mesh")
    };
    assert_eq!(program(format!("int is_fine{body}int main() {{ is_fine(); }}\n")), Value::Null);
    assert_says(&program(format!("int main{body}")), "stopped the job");
}

#[test]
fn a_handler_of_r_is_one_too() {
    let user = User::new();
    let source = "tryCatch({\n  log('a')\n}, error = function(e) {\n  message('Error while fitting the model')\n})\n";
    user.write("fit.R", source);
    assert_says(&cause(&user, "Rscript fit.R"), "stop(e)");
}
