//! Search results, lists of entries, and one entry to read.

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use slurmdoc_index::{Answers, Entry, Kind};

use super::{BOLD, CODE, DIM, Layout, printable, prose, snippet};
use crate::report::Finding;

const MATCH: Style = AnsiColor::Yellow.on_default().bold();
const JSON_SNIPPET_WIDTH: usize = 200;
const FROM_SITE: &str = " (from this site)";

#[derive(Serialize)]
pub struct Found<'a> {
    id: &'a str,
    title: &'a str,
    snippet: String,
}

#[derive(Serialize)]
pub struct Listed<'a> {
    id: &'a str,
    title: &'a str,
    kind: Kind,
    aliases: &'a [String],
    layer: &'static str,
    signatures: Vec<&'a str>,
    sources: &'a [String],
    reproduced: Option<&'a str>,
}

/// `filled` holds the text of each of the answers.
pub fn found<'a>(answers: &Answers<'a>, filled: &[Finding]) -> Vec<Found<'a>> {
    let found = answers.entries.iter().zip(filled).map(|(entry, filled)| Found {
        id: &entry.id,
        title: &entry.title,
        snippet: snippet::of(entry, filled, answers, JSON_SNIPPET_WIDTH),
    });
    found.collect()
}

pub fn listed(entry: &Entry) -> Listed<'_> {
    Listed {
        id: &entry.id,
        title: &entry.title,
        kind: entry.kind,
        aliases: &entry.aliases,
        layer: if entry.from_site { "site" } else { "built-in" },
        signatures: entry.signatures.iter().map(|signature| &*signature.source).collect(),
        sources: &entry.sources,
        reproduced: entry.reproduced.as_deref(),
    }
}

/// Numbered results, each with a snippet.
pub fn results(answers: &Answers, filled: &[Finding], layout: Layout) -> String {
    if answers.entries.is_empty() {
        let advice = "Nothing matches. Try other words, or the program's own message.";
        return prose::render("", advice, layout.width);
    }
    let mut out = String::new();
    for (typed, meant) in answers.corrections() {
        out += &format!("{DIM}Taking {typed} for {meant}.{DIM:#}\n");
    }
    let room = layout.width - 4;
    for (at, (entry, filled)) in answers.entries.iter().zip(filled).enumerate() {
        let (title, id) = (prose::clip(&title(entry), room), printable(&entry.id));
        let fits = prose::columns(&title) + 2 + prose::columns(&id) <= room;
        let gap = if fits { "  " } else { "\n    " };
        out += &format!("{:>2}. {BOLD}{title}{BOLD:#}{gap}{CODE}{id}{CODE:#}\n", at + 1);
        let snippet = snippet::of(entry, filled, answers, room);
        out += &format!("    {}\n", highlighted(&snippet, answers));
    }
    out
}

fn highlighted(text: &str, answers: &Answers) -> String {
    let mut out = String::new();
    let mut done = 0;
    for place in answers.matches(text) {
        out += &format!("{}{MATCH}{}{MATCH:#}", &text[done..place.start], &text[place.clone()]);
        done = place.end;
    }
    out + &text[done..]
}

/// One line for each entry, cut to `width` if there is one.
pub fn list(entries: &[&Entry], is_numbered: bool, width: Option<usize>) -> String {
    const MAX_ID_COLUMN: usize = 30;
    let widest = entries.iter().map(|entry| prose::columns(&entry.id)).max().unwrap_or(0);
    let column = widest.min(MAX_ID_COLUMN);
    let digits = entries.len().to_string().len().max(2);
    let row = |(at, entry): (usize, &&Entry)| {
        let number = if is_numbered { format!("{:>digits$}. ", at + 1) } else { String::new() };
        let id = format!("{:column$}", printable(&entry.id));
        let used = number.len() + prose::columns(&id) + 2;
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(used));
        format!("{number}{CODE}{id}{CODE:#}  {}\n", prose::clip(&title(entry), room))
    };
    entries.iter().enumerate().map(row).collect()
}

/// A whole entry. `filled` is its text.
pub fn page(entry: &Entry, filled: &Finding, layout: Layout) -> String {
    let id = printable(&entry.id);
    let mut out = format!("{BOLD}{}{BOLD:#}\n{DIM}{id}{DIM:#}\n\n", title(entry));
    let mut markdown = filled.explanation.clone();
    if !filled.remedy.is_empty() {
        let heading = if entry.kind == Kind::Guide { "" } else { "## Fix\n" };
        markdown += &format!("\n\n{heading}{}", filled.remedy);
    }
    out += &prose::document(&markdown, layout.width);
    let mut logs = entry.examples.iter().filter(|log| log.should_fire && log.form == "log");
    if let Some(log) = logs.find(|log| !log.text.trim().is_empty()) {
        out += &format!("\n{BOLD}In a log{BOLD:#}\n");
        for line in log.text.lines() {
            out += &format!("  {}\n", prose::clip(&printable(line), layout.width - 2));
        }
    }
    if layout.verbose && !entry.sources.is_empty() {
        out += &format!("\n{BOLD}Sources{BOLD:#}\n");
        out.extend(entry.sources.iter().map(|source| format!("  {}\n", printable(source))));
    }
    out
}

fn title(entry: &Entry) -> String {
    printable(&entry.title) + if entry.from_site { FROM_SITE } else { "" }
}

/// Numbered topics with their sizes, in columns.
pub fn topics(topics: &[(&str, usize)], width: usize) -> String {
    let cell = |(at, (name, count)): (usize, &(&str, usize))| {
        format!("{:>2}. {} ({count})", at + 1, printable(name))
    };
    let cells: Vec<String> = topics.iter().enumerate().map(cell).collect();
    let column = 2 + cells.iter().map(|cell| prose::columns(cell)).max().unwrap_or(0);
    let height = cells.len().div_ceil((width / column).max(1));
    let row = |first: usize| {
        let cells = cells.iter().skip(first).step_by(height);
        cells.map(|cell| format!("{cell:column$}")).collect::<String>().trim_end().to_owned() + "\n"
    };
    (0..height).map(row).collect()
}
