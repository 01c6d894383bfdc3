//! The built-in knowledge base: valid, and written to one standard.

use std::collections::HashMap;

use slurmdoc_index::{Branch, Entry, Kind, load_folder};

use crate::env::{TestEnv, repo};

fn entries() -> Vec<Entry> {
    let entries = load_folder(&repo("kb")).entries;
    assert!(entries.len() >= 600);
    entries
}

fn assert_none(fault: impl Fn(&Entry) -> bool) {
    let faulty: Vec<String> = entries().into_iter().filter(fault).map(|entry| entry.id).collect();
    assert!(faulty.is_empty(), "{faulty:#?}");
}

fn is_about_a_message(entry: &Entry) -> bool {
    !entry.signatures.is_empty()
}

#[test]
fn every_entry_is_valid_and_wins_its_own_examples() {
    let checked = TestEnv::new().run(&["kb", "check", "--no-config"]);
    assert_eq!(checked.status, 0, "{}", checked.stdout);
}

#[test]
fn titles_are_short_and_have_no_full_stop_or_opening_capital() {
    let opens_a_sentence = |title: &str| {
        ["A ", "An ", "The ", "This ", "Your "].iter().any(|word| title.starts_with(word))
    };
    assert_none(|entry| {
        entry.title.chars().count() > 70
            || entry.title.ends_with('.')
            || opens_a_sentence(&entry.title)
    });
}

#[test]
fn every_message_was_read_at_a_source_or_caused() {
    assert_none(|entry| {
        is_about_a_message(entry) && entry.sources.is_empty() && entry.reproduced.is_none()
    });
}

/// A text with many cases reads better as variants.
#[test]
fn no_template_has_become_a_program() {
    assert_none(|entry| {
        let tags = |text: &String| text.matches("{%").count();
        let in_variants = entry.branches.iter().map(|branch| match branch {
            Branch::Variant(variant) => variant.templates().map(tags).sum(),
            Branch::Include(_) => 0,
        });
        let in_sections = entry.sections().map(|(_, text)| tags(text));
        entry.kind != Kind::Guide && in_variants.chain(in_sections).any(|count| count >= 10)
    });
}

#[test]
fn no_command_needs_root_or_edits_the_shells_start_up() {
    let is_ruled_out = |line: &str| {
        ["sudo ", "conda init", "apt ", "apt-get ", "yum ", "dnf "]
            .iter()
            .any(|command| line.trim_start().starts_with(command))
    };
    assert_none(|entry| {
        entry.fix.split("```").skip(1).step_by(2).flat_map(str::lines).any(is_ruled_out)
    });
}

/// A template's conditions are not prose.
fn prose_length(text: &str) -> usize {
    text.split("{%").map(|piece| piece.split_once("%}").map_or(piece, |it| it.1).len()).sum()
}

#[test]
fn no_paragraph_is_shared_between_entries() {
    let all = entries();
    let mut first_users: HashMap<&str, &str> = HashMap::new();
    let mut shared = Vec::new();
    for entry in all.iter().filter(|entry| entry.kind != Kind::Guide) {
        let paragraphs = entry.fix.split("```").step_by(2).map(str::trim);
        for paragraph in paragraphs.filter(|paragraph| prose_length(paragraph) > 120) {
            shared.extend(first_users.insert(paragraph, &entry.id).map(|other| (other, &entry.id)));
        }
    }
    assert!(shared.is_empty(), "{shared:#?}");
}
