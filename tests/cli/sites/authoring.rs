//! `kb new`, `kb export`, and the commands of docs/sites.md.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{MESSAGE, OUT_OF_MEMORY, assert_says, entry};
use crate::env::{Outcome, TestEnv, repo};

/// The first block of docs/sites.md that opens with this fence and language.
fn documented(fence: &str, language: &str) -> String {
    let manual = fs::read_to_string(repo("docs/sites.md")).unwrap();
    let (_, rest) = manual.split_once(&format!("\n{fence}{language}\n")).unwrap();
    format!("{}\n", rest.split_once(&format!("\n{fence}\n")).unwrap().0)
}

#[test]
fn the_five_commands_lead_to_a_working_entry() {
    let env = TestEnv::new();
    let commands = documented("```", "sh");
    assert_eq!(commands.lines().count(), 5);
    env.write("job.err", documented("```", "log"));
    env.write("editor", "/bin/sed -i.draft 's/^TODO.*/Renew the lease./' \"$1\"");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", &commands]).current_dir(env.path("")).env_clear();
    shell.env("PATH", Path::new(env!("CARGO_BIN_EXE_slurmdoc")).parent().unwrap());
    let outcome = Outcome::of(shell.env("HOME", env.path("home")).env("EDITOR", "/bin/sh editor"));
    assert_says(&outcome, &["problems: 0", "error[ours/scratch-lease]", "Renew the lease."]);
    let draft = fs::read_to_string(env.path("site/kb/ours/scratch-lease.md.draft")).unwrap();
    assert_eq!(draft, documented("````", "markdown"));
}

#[test]
fn the_documented_site_toml_is_valid() {
    let env = TestEnv::new();
    env.write("s/site.toml", documented("```", "toml"));
    assert_says(&env.run(&["kb", "check", "s"]), &["problems: 0"]);
}

#[test]
fn a_draft_fits_other_jobs_with_the_same_fault() {
    for (first, second) in [
        ("ERROR: can't map (3) /data/a.h5 on gpu07 [x*]", "ERROR: can't map (12) /b/c on n3 [x*]"),
        ("错误：无法挂载目录/public/home/ada，代码17", "错误：无法挂载目录/work/bo/x，代码2"),
        (
            "[2026-03-01 10:00:01] FATAL: lease {{ 7 }} lost",
            "[2026-04-02 11:10:09] FATAL: lease {{ 8 }} lost",
        ),
    ] {
        let env = TestEnv::new();
        env.write("a.err", format!("starting\n{first}\n")).write("b.err", second);
        assert_eq!(env.run(&["kb", "new", "--site=s", "ours/x", "--from=a.err"]).status, 0);
        env.fill_in("s/kb/ours/x.md");
        assert_says(&env.run(&["kb", "check", "s"]), &["problems: 0"]);
        assert_says(&env.run(&["--site=s", "explain", "b.err"]), &["error[ours/x]"]);
    }
}

#[test]
fn a_draft_is_neither_used_nor_passed_until_it_has_a_fix() {
    let env = TestEnv::new();
    let drafted = env.run(&["kb", "new", "--site=s", "ours/x", "--from", OUT_OF_MEMORY]);
    assert_says(&drafted, &["s/kb/slurm/out-of-memory.note.md"]);
    let explain = || env.run(&["--site=s", "explain", OUT_OF_MEMORY]);
    assert_says(&explain(), &["error[slurm/out-of-memory]"]);
    let checked = env.run(&["kb", "check", "s"]);
    assert_says(&checked, &["s/kb/ours/x.md:12: the entry is still a draft"]);
    assert_eq!(checked.status, 1);

    let draft = fs::read_to_string(env.path("s/kb/ours/x.md")).unwrap();
    env.write("s/kb/ours/x.md", draft.replace(slurmdoc_index::draft::FIX, "Ask us."));
    assert_says(&explain(), &["error[ours/x]", "Ask us."]);
    assert!(!explain().stdout.contains("TODO"));
    assert_says(&env.run(&["kb", "check", "s"]), &["x.md:9: warning: the cause still says TODO"]);
    assert!(!env.run(&["kb", "new", "--site=s", "--from", MESSAGE]).stdout.contains(".note.md"));
}

#[test]
fn a_draft_names_no_user_and_fits_every_user() {
    let env = TestEnv::new();
    let message = |user| format!("ERROR: the vault refused {user} a lease on /scratch/{user}2/run");
    let mut draft =
        env.command(&["kb", "new", "--site=s", "ours/x", "--from", &message("lovelace")]);
    assert_eq!(Outcome::of(draft.env("USER", "lovelace")).status, 0);
    assert!(!env.fill_in("s/kb/ours/x.md").contains("lovelace"));
    assert_says(&env.run(&["--site=s", "explain", &message("bo")]), &["error[ours/x]"]);
}

#[test]
fn a_capture_that_a_function_would_hide_draws_a_warning() {
    let env = TestEnv::new();
    let entry = "---\ntitle: the span is wrong\nsignatures: ['the span (?<range>\\d+) is wrong']\n---\n\
                 ## Fix\nMend it.\n\n## Examples\n```log\nthe span 4 is wrong\n```\n";
    env.write("s/kb/ours/span.md", entry);
    let checked = env.run(&["kb", "check", "s"]);
    assert_eq!(checked.status, 0);
    assert_says(&checked, &["warning: `range` is a function"]);
}

#[test]
fn a_dead_relative_link_draws_a_warning() {
    let env = TestEnv::new();
    let alive = "[a](../slurm/out-of-memory.md#fix) [b](lease.md) [c](https://example.org/x.md) \
                 <help@example.org> [d](#fix) [e](/wiki) [f]({{site.support}}) `[g](h.md)`";
    env.write("s/kb/ours/lease.md", entry(MESSAGE, &format!("{alive}\n[dead](quota.md)")));
    env.write("s/kb/slurm/time-limit.note.md", "See\n![this](../ours/plan.png).");
    let checked = env.run(&["kb", "check", "s"]);
    assert_says(
        &checked,
        &[
            "lease.md:8: warning: the link to `quota.md`",
            "time-limit.note.md:2: warning: the link to `../ours/plan.png`",
            "problems: 0, warnings: 2",
        ],
    );
}

#[test]
fn a_draft_never_overwrites() {
    let env = TestEnv::new();
    let own = entry("another message", "Mine.");
    env.write("s/kb/ours/x.md", &own);
    for id in ["ours/x", "../x"] {
        assert_eq!(env.run(&["kb", "new", "--site=s", id, "--from", MESSAGE]).status, 2);
    }
    assert_eq!(fs::read_to_string(env.path("s/kb/ours/x.md")).unwrap(), own);
}

#[test]
fn an_export_is_filled_in_and_touches_only_its_own_files() {
    let env = TestEnv::new();
    env.write("s/kb/ours/lease.md", entry(MESSAGE, "Ask {{ site.support }}."));
    env.write("s/site.toml", "support = 'the desk'").write("out/docs/ours/mine.md", "mine");
    assert_eq!(env.run(&["--site=s", "kb", "export", "out"]).status, 0);
    let page = env.path("out/docs/ours/lease.md");
    assert!(fs::read_to_string(&page).unwrap().contains("Ask the desk."));

    assert_eq!(env.run(&["kb", "export", "out"]).status, 0);
    assert!(!page.exists() && env.path("out/docs/ours/mine.md").exists());

    env.write("out/mkdocs.yml", "site_name: mine");
    assert_eq!(env.run(&["kb", "export", "out"]).status, 2);
    assert_eq!(fs::read_to_string(env.path("out/mkdocs.yml")).unwrap(), "site_name: mine");
}
