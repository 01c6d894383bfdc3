//! Holds the answers to the built-in entries' own examples to one standard: one action, in few
//! words, with this job's own values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;
use slurmdoc_index::{Entry, Example, Kind, names_read};

use super::{examples, scripts};
use crate::log::Digest;
use crate::report::Finding;
use crate::site::Site;

/// About 80, for Cause and Fix together.
const MAX_WORDS: usize = 88;
const MAX_ALTERNATIVES: usize = 2;
/// Words that stand for a value which slurmdoc often has, and the facts that hold it.
const STAND_INS: [(&str, &[&str]); 3] = [
    ("JOBID", &["job.id"]),
    ("NODE", &["node", "job.nodelist", "job.failed_node"]),
    ("job.sh", &["script.name"]),
];

struct Answer<'a> {
    entry: &'a Entry,
    example: &'a Example,
    /// Cause and Fix, in Markdown.
    text: String,
}

fn answers<'a>(entry: &'a Entry, site: &'a Site) -> Vec<Answer<'a>> {
    let answer = |example, finding: &Finding| Answer {
        entry,
        example,
        text: format!("{}\n\n{}", finding.explanation, finding.remedy),
    };
    if entry.kind == Kind::Check {
        let outcomes = scripts::outcomes(entry, site);
        let first =
            outcomes.filter_map(|(it, found)| Some(answer(it, &found.ok()?.first()?.finding)));
        return first.collect();
    }
    let own = |example| {
        let report = examples::report_on(example, site).ok()?;
        let finding = examples::findings(&report).find(|it| it.id.as_ref() == Some(&entry.id))?;
        Some(answer(example, finding))
    };
    entry.examples.iter().filter(|example| example.should_fire).filter_map(own).collect()
}

fn assert_none(fault: impl Fn(&Answer, &Site) -> Option<String>) {
    let site = Site::load(&[]);
    let all: Vec<Answer> =
        site.catalog.entries().into_iter().flat_map(|it| answers(it, &site)).collect();
    assert!(all.len() > 1000);
    let faults: BTreeMap<&str, String> =
        all.iter().filter_map(|it| Some((&*it.entry.id, fault(it, &site)?))).collect();
    assert!(faults.is_empty(), "{} entries: {faults:#?}", faults.len());
}

/// The text that the entry wrote, without the diff that slurmdoc adds to it.
fn parts(markdown: &str) -> impl Iterator<Item = Event<'_>> {
    let mut is_in_diff = false;
    Parser::new(markdown).filter(move |event| {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(form))) => {
                is_in_diff = &**form == "diff"
            }
            Event::End(TagEnd::CodeBlock) => is_in_diff = false,
            _ => {}
        }
        !is_in_diff
    })
}

fn plain(markdown: &str) -> String {
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) | Event::Html(text) => text,
        _ => " ".into(),
    };
    parts(markdown).map(|event| text(event).into_string()).collect()
}

fn excess(markdown: &str) -> Option<String> {
    let words =
        plain(markdown).split_whitespace().filter(|it| it.contains(char::is_alphanumeric)).count();
    let count = |is_one: fn(&Event) -> bool| parts(markdown).filter(is_one).count();
    let blocks = count(|it| matches!(it, Event::Start(Tag::CodeBlock(_))));
    let items = count(|it| matches!(it, Event::Start(Tag::Item | Tag::TableRow)));
    let alternatives = blocks.saturating_sub(1) + items;
    (words > MAX_WORDS || alternatives > MAX_ALTERNATIVES)
        .then(|| format!("{words} words, {alternatives} alternatives"))
}

/// A capture that the example did not fill, or a word in place of a value that is at hand.
fn placeholder(answer: &Answer, site: &Site) -> Option<String> {
    // After `:` or `@` a word is part of an address or a dependency, and names another job or host.
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<\w+>|[$%{:@]*\w+(?:\.sh)?=?").unwrap());
    let Answer { entry, example, text } = answer;
    let read: BTreeSet<String> =
        names_read(entry, &site.catalog).into_iter().map(|it| it.1).collect();
    let log = Digest::of_text("example", &example.text, &site.catalog);
    let matches = entry.signatures.iter().chain(&entry.context).flat_map(|it| log.find(it));
    let captures = matches.flat_map(|it| it.captures);
    // A capture that only repeats its name is a mark, and has no value to give.
    let captured: BTreeSet<String> =
        captures.filter(|(name, value)| !name.eq_ignore_ascii_case(value)).map(|it| it.0).collect();
    let own = entry.own_names();
    let is_placeholder = |word: &&str| match word.strip_prefix('<') {
        Some(name) => {
            let is_own = |name: &String| own.iter().any(|it| name.split('.').next() == Some(it));
            read.iter().filter(|it| is_own(it)).any(|it| it.replace('.', "_") + ">" == name)
        }
        None => {
            let is_never_filled = |(stand_in, facts): &(&str, &[&str])| {
                stand_in == word && !facts.iter().any(|it| read.contains(*it))
            };
            STAND_INS.iter().any(is_never_filled)
                || captured.iter().any(|it| it.to_uppercase() == *word)
        }
    };
    let text = plain(text);
    let words = WORD.find_iter(&text).map(|it| it.as_str());
    words.filter(is_placeholder).find(|word| !example.text.contains(word)).map(str::to_owned)
}

#[test]
fn no_answer_has_a_placeholder_for_a_value_that_is_known() {
    assert_none(placeholder);
}

#[test]
fn every_answer_is_one_action_in_about_eighty_words() {
    assert_none(|answer, _| excess(&answer.text));
}

#[test]
fn a_long_answer_or_a_list_is_too_much_and_a_diff_does_not_count() {
    assert_eq!(excess(&format!("Do it.\n```diff\n{}\n```\n- a\n- b", "+ word ".repeat(99))), None);
    assert_eq!(excess(&"word ".repeat(99)).unwrap(), "99 words, 0 alternatives");
    assert_eq!(excess("Do it.\n- a\n- b\n- c").unwrap(), "5 words, 3 alternatives");
}
