//! The entry format in a site's hands: variants, snippets, tags, aliases, `ends` and managers.

use std::fs;

use serde_json::{Value, json};

use super::assert_says;
use crate::env::{Outcome, TestEnv};

const LEASE: &str = "error: lease of 45 days expired";
const NO_PANDAS: &str = "ModuleNotFoundError: No module named 'pandas'";

struct Site(TestEnv);

impl Site {
    fn new() -> Site {
        Site(TestEnv::new())
    }

    fn file(self, id: &str, keys: &str, fix: &str) -> Site {
        let text = format!("---\ntitle: about {id}\n{keys}\n---\n## Fix\n{fix}\n");
        self.0.write(format!("s/kb/{id}.md"), text);
        self
    }

    /// An entry that fires on `line`, and captures its 45 as `days`.
    fn entry(self, id: &str, line: &str, keys: &str, fix: &str) -> Site {
        let signature = line.replace("45", r"(?<days>\d+)");
        let fix = format!("{fix}\n\n## Examples\n```log\n{line}\n```");
        self.file(id, &format!("signatures: ['{signature}']\n{keys}"), &fix)
    }

    fn lease(self, keys: &str, fix: &str) -> Site {
        self.entry("ours/lease", LEASE, keys, fix)
    }

    fn snippet(self, id: &str, text: &str) -> Site {
        self.file(id, "kind: snippet", text)
    }

    fn run(&self, args: &[&str]) -> Outcome {
        self.0.run(&[&["--site", "s"], args].concat())
    }

    fn cause(&self, log: &str) -> Value {
        self.0.write("job.err", format!("{log}\n"));
        self.run(&["explain", "--format=json", "job.err"]).report()["cause"].clone()
    }

    #[track_caller]
    fn assert_checked(&self, status: i32, words: &[&str]) {
        let outcome = self.0.run(&["kb", "check", "s"]);
        assert_eq!(outcome.status, status, "{outcome:?}");
        assert_says(&outcome, words);
    }
}

fn after_work(first: &str, last: &str) -> String {
    let work: String = (1..60).map(|step| format!("step {step} loss 0.{step}\n")).collect();
    format!("{first}\n{work}{last}")
}

#[test]
fn the_first_variant_that_holds_is_given() {
    let fix = "### when days > 90\nAsk us.\n\n### when days > 30\n```keys\n\
               title: 'the lease ran {{ days }} days'\nblame: data\n```\nRenew it:\n\
               ```sh run\nrenew {{ days }}\n```\n\n### otherwise\nWait.";
    let site = Site::new().lease("", fix);
    site.assert_checked(0, &["problems: 0"]);
    let cause = site.cause(LEASE);
    assert_eq!(cause["title"], "the lease ran 45 days");
    assert_eq!(cause["blame"], "data");
    assert_eq!(cause["action"]["commands"], json!(["renew 45"]));
    assert_eq!(site.cause(&LEASE.replace("45", "99"))["remedy"], "Ask us.");
    assert_eq!(site.cause(&LEASE.replace("45", "2"))["remedy"], "Wait.");
    assert_says(&site.run(&["show", "ours/lease"]), &["Wait.", "Ask us.", "If the lease ran"]);
    Site::new().lease("", "### when days > 90\nAsk us.").assert_checked(1, &["### otherwise"]);
}

#[test]
fn headings_in_plain_english_stay_headings() {
    for heading in ["when it happens", "when it is slow", "when days is large", "include files"] {
        let fix = format!("Renew it.\n\n### {heading}\nAt night.\n\n### otherwise\nBy day.");
        let site = Site::new().lease("", &fix);
        site.assert_checked(0, &["problems: 0"]);
        assert_eq!(site.cause(LEASE)["remedy"], fix);
    }
}

#[test]
fn snippets_give_text_and_variants_and_are_not_listed() {
    let site = Site::new()
        .snippet("ours/desk", "the zamboni desk")
        .snippet("ours/ask", r#"Ask {% include "ours/desk" %} about {{ days }} days."#)
        .snippet("ours/long", "### when days > 30\n{% include \"ours/ask\" %}")
        .lease("", "### include ours/long\n\n### otherwise\nWait.");
    site.assert_checked(0, &["entries: 1,", "problems: 0"]);
    assert_eq!(site.cause(LEASE)["remedy"], "Ask the zamboni desk about 45 days.");
    assert_eq!(site.cause(&LEASE.replace("45", "2"))["remedy"], "Wait.");
    for args in [&["list"][..], &["search", "zamboni desk"], &["search", "nextflow"]] {
        let listed = site.run(args).stdout;
        assert!(["ours/desk", "snippets/", "managers/"].iter().all(|id| !listed.contains(id)));
    }
    assert_eq!(site.run(&["show", "ours/desk"]).status, 2);
}

#[test]
fn a_site_replaces_a_built_in_snippet() {
    let site = Site::new().snippet("snippets/change-script-too", "See our wiki.");
    let queue = "JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n\
                 4821 gpu train ada PD 0:00 1 (PartitionNodeLimit)";
    assert!(site.cause(queue)["remedy"].as_str().unwrap().ends_with("See our wiki."));
}

#[test]
fn a_snippet_that_is_missing_or_includes_itself_is_reported() {
    for fix in [r#"Ask {% include "ours/dsek" %}."#, "### include ours/dsek\n### otherwise\nWait."]
    {
        let site = Site::new().snippet("ours/desk", "the desk").lease("", fix);
        site.assert_checked(1, &["no snippet `ours/dsek`; did you mean `ours/desk`?"]);
    }
    let endless = r#"Ask {% include "ours/desk" %}."#;
    let site = Site::new().snippet("ours/desk", endless).lease("", endless);
    site.assert_checked(1, &["bad template"]);
    assert_eq!(site.cause(LEASE)["id"], "ours/lease");
}

#[test]
fn tags_link_a_sites_entries_with_the_built_in_ones() {
    let site = Site::new()
        .lease("fatal: false\nexplains: [tag:missing-library]", "Renew it.")
        .entry("ours/tool", "error: the ice tool is absent", "tags: [missing-program]", "Load it.");
    site.assert_checked(0, &["problems: 0"]);
    assert_eq!(site.cause(&after_work(LEASE, NO_PANDAS))["id"], "ours/lease");
    let failed_cd = "job.sh: line 3: cd: /scratch/x: No such file or directory";
    let log = after_work(failed_cd, "error: the ice tool is absent");
    assert_eq!(site.cause(&log)["id"], "shell/cd-failed");
    let misspelt = Site::new().lease("explains: [tag:missing-flie]", "Renew it.");
    misspelt.assert_checked(1, &["did you mean `tag:missing-file`?"]);
}

#[test]
fn the_export_follows_tags_and_leaves_snippets_out() {
    let site = Site::new().snippet("ours/desk", "the desk").lease("explains: [tag:crash]", "Ask.");
    assert_eq!(site.run(&["kb", "export", "help"]).status, 0);
    let page = fs::read_to_string(site.0.path("help/docs/ours/lease.md")).unwrap();
    assert!(page.contains("## Can lead to") && page.contains("signal/segfault"), "{page}");
    for hidden in ["ours/desk.md", "snippets", "managers"] {
        assert!(!site.0.path("help/docs").join(hidden).exists(), "{hidden}");
    }
}

#[test]
fn a_replacement_keeps_the_tags_of_the_built_in_entry() {
    let unknown =
        r#"Lmod has detected the following error: The following module(s) are unknown: "py""#;
    let cause_with = |keys| {
        let site =
            Site::new().entry("perl/module-not-found", "error: our Perl lacks it", keys, "Ask.");
        site.cause(&after_work(unknown, "error: our Perl lacks it"))["id"].clone()
    };
    assert_eq!(cause_with(""), "modules/unknown");
    assert_eq!(cause_with("tags: []"), "perl/module-not-found");
}

#[test]
fn an_alias_works_wherever_the_id_does() {
    let first = "error: the ice melted away";
    let site = Site::new().lease("aliases: [ours/rent]", "Renew it.").entry(
        "ours/ice",
        first,
        "fatal: false\nexplains: [ours/rent]",
        "Freeze it.",
    );
    site.0.write("s/kb/ours/rent.note.md", "Ring the desk.");
    site.assert_checked(0, &["problems: 0"]);
    assert_says(&site.run(&["show", "ours/rent"]), &["ours/lease", "Ring the desk."]);
    assert_eq!(site.cause(&after_work(first, LEASE))["id"], "ours/ice");

    site.0.write("logs/1.err", LEASE);
    let new = site.run(&["triage", "--format=json", "logs"]).stdout;
    site.0
        .write("runs/old.json", new.replace("ours/lease", "ours/rent"))
        .write("runs/new.json", new);
    let causes = &site.run(&["triage", "--merge", "--format=json", "runs"]).json()["causes"];
    assert_eq!((&causes[0]["id"], &causes[0]["count"]), (&json!("ours/lease"), &json!(2)));

    site.0.write("later/site.toml", "disable = ['ours/rent']");
    assert_eq!(site.run(&["--site", "later", "show", "ours/lease"]).status, 2);
    let taken = Site::new().lease("aliases: [slurm/time-limit]", "Renew it.");
    taken.assert_checked(1, &["already names `slurm/time-limit`"]);
}

#[test]
fn a_later_layer_replaces_an_entry_by_its_old_id() {
    let site = Site::new().lease("aliases: [ours/rent]", "Renew it.");
    let text = fs::read_to_string(site.0.path("s/kb/ours/lease.md")).unwrap();
    let text = text.replace("aliases: [ours/rent]", "").replace("Renew it.", "Pay up.");
    site.0.write("later/kb/ours/rent.md", text).write("job.err", LEASE);
    for args in [["show", "ours/lease"], ["show", "ours/rent"], ["explain", "job.err"]] {
        assert_says(&site.run(&[&["--site", "later"], &args[..]].concat()), &["Pay up."]);
    }
}

#[test]
fn what_follows_a_message_that_ends_the_job_is_teardown() {
    let log = format!(
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n{NO_PANDAS}"
    );
    let id_with =
        |keys| Site::new().lease(keys, "Renew it.").cause(&after_work(LEASE, &log))["id"].clone();
    assert_eq!(id_with(""), "python/module-not-found");
    assert_eq!(id_with("ends: job"), "ours/lease");
    assert_eq!(id_with("ends: \"'job' if days > 30 else none\""), "ours/lease");
    assert_eq!(id_with("ends: \"'job' if days > 90 else none\""), "python/module-not-found");
    Site::new().lease("ends: world", "Renew it.").assert_checked(1, &["`ends` is one of"]);
}

#[test]
fn misspelt_facts_that_used_to_pass_are_warnings() {
    for (fix, hint) in [
        ("{% if job.limit.exceded %}Ask.{% endif %}", "exceeded"),
        ("### when job.step.exit_cod == 1\nAsk.\n### otherwise\nWait.", "exit_code"),
        ("{% for it in gpu.devices %}{{ it.peak_memroy }}{% endfor %}", "peak_memory"),
        ("See {{ frame.fiel }}.", "file"),
        ("See {{ source.abvoe }}.", "above"),
        (r#"{% include "ours/desk" %}"#, "blocker"),
    ] {
        let desk = if hint == "blocker" { "{{ job.dependency.blokcer }}" } else { "the desk" };
        let site = Site::new().snippet("ours/desk", desk).lease("probe: {source: {}}", fix);
        let hint = format!("did you mean `{hint}`?");
        site.assert_checked(0, &["warning: there is no fact", &hint, "problems: 0, warnings:"]);
    }
    let site =
        Site::new().lease("", "Ask {{ job.stat }} {{ job.log.pth }} {{ script.options.mem }}.");
    site.assert_checked(1, &["problems: 1, warnings: 1"]);
    let checked = site.0.run(&["kb", "check", "--format=json", "s"]).json();
    assert!(checked["problems"][0]["reason"].as_str().unwrap().contains("`job.stat`"));
    assert!(checked["warnings"][0]["reason"].as_str().unwrap().contains("`job.log.pth`"));
}

#[test]
fn a_sites_workflow_manager_leads_to_the_failed_steps_log() {
    let keys =
        "kind: manager\nchildren: ['its files are in (?<folder>\\S+)']\nfolder_logs: [step.err]";
    let site = Site::new().file("ours/pipewright", keys, "");
    site.assert_checked(0, &["problems: 0"]);
    site.0.write("steps/7/step.err", NO_PANDAS);
    let log = "ERROR: step 7 failed, and its files are in steps/7";
    assert_eq!(site.cause(log)["evidence"][0]["file"], "steps/7/step.err");
    let misplaced = Site::new().lease("marks: [pipewright]", "Renew it.");
    misplaced.assert_checked(1, &["`marks` needs `kind: manager`"]);
}
