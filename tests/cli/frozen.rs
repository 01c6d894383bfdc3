//! What sites and earlier releases wrote must go on working.

use serde_json::json;

use crate::env::{TestEnv, repo};

#[test]
fn the_first_site_format_is_read() {
    let env = TestEnv::new();
    let site = repo("tests/frozen/site-1");
    let run = |args: &[&str]| env.run(&[&["--site", site.to_str().unwrap()], args].concat());
    let checked = env.run(&["kb", "check", site.to_str().unwrap()]);
    assert!(checked.status == 0 && checked.stdout.starts_with("entries: 8,"), "{checked:?}");

    let log = "frozen project ice\nfrozen lease of 45 days expired on n1\nfrozen launcher gave up";
    let report = run(&["explain", "--format=json", log]).report();
    assert_eq!(report["cause"]["level"], "error");
    assert_eq!(report["cause"]["explanation"], "The lease of ice ended after 45 days.");
    let remedy = report["cause"]["remedy"].as_str().unwrap();
    assert!(remedy.contains("lease-renew ice") && remedy.contains("frozen.example"), "{remedy}");
    assert_eq!(report["consequences"][0]["id"], "frozen/gave-up");
    assert!(run(&["search", "zamboni"]).stdout.contains("frozen/lease"));

    env.write("job.sh", "#!/bin/bash\n#SBATCH --time=2-00:00:00\nicepick data\n");
    let diff = run(&["check", "--diff", "job.sh"]).stdout;
    assert!(diff.contains("+iceaxe data") && diff.contains("--time=1-00:00:00"), "{diff}");
}

#[test]
fn a_site_with_variants_tags_and_probes_is_read() {
    let env = TestEnv::new();
    let site = repo("tests/frozen/site-2");
    let run = |args: &[&str]| env.run(&[&["--site", site.to_str().unwrap()], args].concat());
    assert_eq!(env.run(&["kb", "check", site.to_str().unwrap()]).status, 0);
    assert_eq!(run(&["show", "thawed/map-missing"]).status, 0);

    env.write("job.sh", "#!/bin/bash\nsurveyor old/north.map\n");
    let cause =
        |log| run(&["explain", "--format=json", "--script=job.sh", log]).report()["cause"].clone();
    let moved = cause("surveyor: there is no map at old/north.map");
    assert!(moved["action"]["diff"].as_str().unwrap().contains("+surveyor maps/north.map"));
    let misspelt = cause("surveyor: there is no map at nroth.map");
    assert_eq!(misspelt["action"]["commands"], json!(["fetch-map north.map"]));
    assert_eq!(cause("surveyor: there is no map at lakes")["remedy"], "Ask the map room.");
    let chain = "the atlas could not be unpacked\nsurveyor: there is no map at lakes";
    assert_eq!(cause(chain)["id"], "thawed/no-atlas");
}

#[test]
fn the_first_shard_format_is_merged() {
    let shards = repo("tests/frozen/triage-1");
    let merged = TestEnv::new()
        .run(&["triage", "--merge", "--format=json", shards.to_str().unwrap()])
        .json();
    for (pointer, value) in [
        ("/total", json!(30)),
        ("/failed", json!(4)),
        ("/causes/0/id", json!("frozen/lease")),
        ("/causes/0/count", json!(3)),
        ("/causes/0/cpu_hours", json!(3.0)),
        ("/causes/0/gpu_seconds", json!(3600)),
        ("/causes/0/example/source", json!("11")),
        ("/unrecognised/0/template", json!("error <n> in ice")),
        ("/nodes/0/jobs", json!(4)),
        ("/nodes/0/unusual", json!(true)),
        ("/unreadable", json!(1)),
        ("/unreadable_reasons/0", json!("cannot read a.err")),
    ] {
        assert_eq!(merged.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[test]
fn every_released_id_still_names_an_entry() {
    let listed = TestEnv::new().run(&["list", "--format=json"]).json();
    let ids: Vec<&str> = listed["entries"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|entry| entry["id"].as_str())
        .collect();
    let read = |name: &str| std::fs::read_to_string(repo("tests/frozen").join(name)).unwrap();
    let released = ["ids-1.txt", "ids-2.txt", "ids-3.txt"].map(read).concat();
    let is_alias = |id| TestEnv::new().run(&["show", id]).status == 0;
    let lost: Vec<&str> =
        released.lines().filter(|id| !ids.contains(id) && !is_alias(*id)).collect();
    assert!(released.lines().count() > 600 && lost.is_empty(), "{lost:?}");
}

#[test]
fn a_note_still_reads_a_capture_by_its_released_name() {
    let env = TestEnv::new();
    env.write("site/kb/slurm/script-not-found.note.md", "Ask us about {{ file }}.\n");
    let log = "sbatch: error: Unable to open file nope.sh";
    let report = env.run(&["--site", "site", "explain", "--format=json", log]).report();
    let remedy = report["cause"]["remedy"].as_str().unwrap();
    assert!(remedy.ends_with("Ask us about nope.sh."), "{remedy}");
}
