//! The invariants of docs/architecture.md that the source itself can show.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::env::repo;

/// Each top-level module's code, without its unit tests.
fn modules() -> BTreeMap<String, String> {
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    let root = repo("src");
    for file in WalkDir::new(&root).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let top = file.path().strip_prefix(&root).unwrap().iter().next().unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        let name = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
        *modules.entry(name).or_default() += text.split("#[cfg(test)]\nmod ").next().unwrap();
    }
    modules
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let (path, word) =
        (Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap(), Regex::new(r"\w+").unwrap());
    let modules = modules();
    let uses = |(name, code): (&String, &String)| {
        let paths = path.captures_iter(code).map(|found| found.get(1).unwrap().as_str());
        let names = paths.flat_map(|path| word.find_iter(path).map(|it| it.as_str().to_owned()));
        (name.clone(), names.filter(|it| it != name && modules.contains_key(it)).collect())
    };
    let mut left: BTreeMap<String, BTreeSet<String>> = modules.iter().map(uses).collect();
    assert!(left["explain"].contains("gather"));
    while let Some((lowest, _)) =
        left.iter().find(|(_, uses)| uses.iter().all(|it| !left.contains_key(it)))
    {
        left.remove(&lowest.clone());
    }
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn choosing_and_filling_in_touch_nothing_outside() {
    let outside = Regex::new(r"std::(fs|env|process|io)\b|crate::(gather|probe|process|input)\b");
    let (outside, modules) = (outside.unwrap(), modules());
    for name in ["cause", "compare", "remedy", "fit"] {
        assert_eq!(outside.find(&modules[name]).map(|it| it.as_str()), None, "{name}");
    }
}

#[test]
fn only_one_module_starts_a_program_and_waits_for_it() {
    let modules = modules();
    let starts = Regex::new(r"\.(spawn|output|status)\(\)").unwrap();
    let starters = modules.iter().filter(|(_, code)| starts.is_match(code));
    // The pager is the user's own, and takes as long as they read.
    assert_eq!(starters.map(|(name, _)| name).collect::<Vec<_>>(), ["cli", "process"]);
}
