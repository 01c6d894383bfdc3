//! The pages of a MkDocs project.

use pulldown_cmark::{Event, Options, Parser, Tag};
use slurmdoc_index::{Catalog, Entry, Kind};

use super::{escape_html, fenced};
use crate::report::Finding;

/// Stands on each file's last line.
pub const STAMP: &str = "Written by slurmdoc kb export, which will overwrite any change";

fn site_title(site: Option<&str>) -> String {
    site.map_or_else(
        || "Help with Slurm jobs".to_owned(),
        |site| format!("Help with Slurm jobs on {site}"),
    )
}

pub fn topic_page(entry: &Entry) -> String {
    format!("topics/{}.md", entry.topic())
}

pub fn entry_page(entry: &Entry) -> String {
    format!("{}.md", entry.id)
}

pub fn config(site: Option<&str>, topics: &[&[&Entry]]) -> String {
    // A JSON string is a YAML string.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let nav = topics.iter().map(|topic| {
        format!("  - {}: {}\n", quoted(topic[0].topic()), quoted(&topic_page(topic[0])))
    });
    format!(
        "site_name: {}\ntheme:\n  name: readthedocs\n  highlightjs: false\nnav:\n  - Home: index.md\n{}# {STAMP}\n",
        quoted(&escape_html(&site_title(site))),
        nav.collect::<String>()
    )
}

pub fn home(site: Option<&str>, support: Option<&str>, topics: &[&[&Entry]]) -> String {
    let rows = topics.iter().map(|topic| {
        format!(
            "| [{}]({}) | {} |\n",
            text(topic[0].topic()),
            address(&topic_page(topic[0])),
            topic.len()
        )
    });
    let support = support.map_or_else(String::new, |support| {
        format!(" If nothing here helps, ask {}.", text(support))
    });
    stamped(&format!(
        "# {}\n\nSearch for your error message, or run `slurmdoc explain job.err` on the cluster.{support}\n\n\
         | Topic | Entries |\n|---|---|\n{}",
        text(&site_title(site)),
        rows.collect::<String>()
    ))
}

pub fn topic(entries: &[&Entry]) -> String {
    stamped(&format!(
        "# {}\n\n{}",
        text(entries[0].topic()),
        entries.iter().map(|entry| link(entry)).collect::<String>()
    ))
}

pub fn entry(entry: &Entry, filled: &Finding, catalog: &Catalog) -> String {
    let origin = if entry.from_site { ", from this site" } else { "" };
    let mut page = format!(
        "# {}\n\n[{}](../{}){origin}\n\n",
        text(&entry.title),
        text(&entry.id),
        address(&topic_page(entry))
    );
    let mut section = |heading: &str, body: String| {
        if !body.trim().is_empty() {
            page += &format!("{heading}\n\n{}\n\n", body.trim());
        }
    };
    let is_guide = entry.kind == Kind::Guide;
    let examples = entry.examples.iter().filter(|example| {
        example.should_fire && example.form != "facts" && !example.text.is_empty()
    });
    section(
        "## What you see",
        examples.map(|example| fenced("text", example.text.trim_end()) + "\n").collect(),
    );
    section(if is_guide { "" } else { "## Cause" }, portable(&filled.explanation));
    section(if is_guide { "" } else { "## Fix" }, portable(&filled.remedy));
    let effects = catalog.linked(entry.explains.iter().chain(&entry.explains_nearby));
    section("## Can lead to", effects.into_iter().map(link).collect());
    let sources = entry
        .sources
        .iter()
        .filter(|source| source.starts_with("http") && !source.contains([' ', '<', '>', '"']));
    section("## Sources", sources.map(|source| format!("- <{source}>\n")).collect());
    stamped(&page)
}

fn stamped(page: &str) -> String {
    format!("{}\n\n<!-- {STAMP} -->\n", page.trim_end())
}

fn link(entry: &Entry) -> String {
    format!("- [{}](../{})\n", text(&entry.title), address(&entry_page(entry)))
}

fn address(path: &str) -> String {
    path.replace('%', "%25").replace(' ', "%20").replace('(', "%28").replace(')', "%29")
}

/// Python-Markdown honours fewer backslash escapes than CommonMark, but every entity.
fn text(plain: &str) -> String {
    let escape = |c: char| {
        if r"\`*_[]|".contains(c) { format!("&#{};", u32::from(c)) } else { c.to_string() }
    };
    escape_html(plain).chars().map(escape).collect()
}

/// CommonMark that Python-Markdown reads alike: blocks stand apart, and `<name>` is no tag.
fn portable(markdown: &str) -> String {
    let mut out = String::new();
    let (mut done, mut depth) = (0, 0);
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 && tag != Tag::HtmlBlock && range.start >= done {
                    let line_start =
                        markdown[..range.start].rfind('\n').map_or(0, |at| at + 1).max(done);
                    out += &markdown[done..line_start];
                    out += if out.ends_with("\n\n") { "" } else { "\n" };
                    done = line_start;
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::Html(_) | Event::InlineHtml(_) => {
                out += &markdown[done..range.start];
                out += &escape_html(&markdown[range.clone()]);
                done = range.end;
            }
            _ => {}
        }
    }
    out + &markdown[done..]
}
