//! Names that a user's code leaves without a value, in real Python and R.

use super::User;

fn assert_told(file: &str, source: &str, wanted: &str) {
    let user = User::new();
    let interpreter = if file.ends_with(".R") { "Rscript" } else { "python3" };
    user.write(file, source).job(&format!("{interpreter} {file}")).submit();
    let cause = user.fix();
    let said = format!("{} {}", cause["title"], cause["remedy"]);
    assert!(said.contains(wanted), "{source}{cause:#}");
}

#[test]
fn the_source_tells_why_a_python_name_has_no_value() {
    for (source, wanted) in [
        ("# rate = 0.1\nprint(rate)\n", "Take the `#` off line 1"),
        ("print(rate)\nrate = 0.1\n", "above line 1: move line 2 there"),
        ("def load():\n    rate = 0.1\nload()\nprint(rate)\n", "only inside `load`"),
        (
            "def fit(kind):\n    if kind == 'sgd':\n        rate = 0.1\n    return rate\nfit('adam')\n",
            "only if `kind == 'sgd'`",
        ),
        (
            "import argparse\nargs = argparse.Namespace()\nargs.rate = 1\nprint(rate)\n",
            "Write `args.rate` for `rate` on line 4",
        ),
        // An argument of that name is no assignment.
        ("print(rate)\ndict(a=1,\n     rate=2)\n", "Assign `rate` above that line"),
    ] {
        assert_told("fit.py", source, wanted);
    }
}

#[test]
fn an_error_of_r_gets_its_line_although_r_prints_none() {
    let source = "counts <- c(1, 2)\n# scale the cuonts\ntotal <- sum(cuonts)\n";
    assert_told("fit.R", source, "Write `counts` for `cuonts` on line 3");

    let user = User::new();
    user.write("fit.R", "x <- 1\ny <- log(x,\n         base = 'e')\n")
        .job("Rscript fit.R")
        .submit();
    let frame = &user.fix()["frame"];
    assert!(frame["file"] == "fit.R" && frame["line"] == 2, "{frame}");
}
