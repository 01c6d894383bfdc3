//! The sections below an entry's keys.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::line_at;
use crate::problem::suggestion;
use crate::{Entry, Example, Problem};

const SECTIONS: [&str; 3] = ["cause", "fix", "examples"];
const EXAMPLE_FORMS: [&str; 3] = ["log", "facts", "script"];

struct Heading {
    name: String,
    start: usize,
    end: usize,
}

pub(super) fn read(entry: &mut Entry, body: &str, first_line: usize) -> Result<(), Problem> {
    if entry.kind.is_free_text() {
        entry.cause = body.trim().to_owned();
        entry.lines.insert("cause".to_owned(), first_line);
        return Ok(());
    }
    let line = |offset| first_line + line_at(body, offset) - 1;
    let headings = headings(body);
    entry.cause =
        body[..headings.first().map_or(body.len(), |first| first.start)].trim().to_owned();
    for (index, heading) in headings.iter().enumerate() {
        let end = headings.get(index + 1).map_or(body.len(), |next| next.start);
        let text = &body[heading.end..end];
        let text_line = line(end - text.trim_start().len());
        match heading.name.as_str() {
            "cause" => append(&mut entry.cause, text),
            "fix" => append(&mut entry.fix, text),
            "more" => append(&mut entry.more, text),
            "examples" | "example" => read_examples(entry, text, line(heading.end))?,
            other => {
                let reason = format!(
                    "unknown section `{other}`: the sections are Cause, Fix, More and Examples{}",
                    suggestion(other, SECTIONS)
                );
                return Err(Problem::new(&entry.path, line(heading.start), reason));
            }
        }
        entry.lines.entry(heading.name.clone()).or_insert(text_line);
    }
    Ok(())
}

fn append(section: &mut String, text: &str) {
    if !section.is_empty() {
        section.push_str("\n\n");
    }
    section.push_str(text.trim());
}

/// Every `##` heading, and a heading of another depth that is named like a section.
fn headings(body: &str) -> Vec<Heading> {
    let heading = |(event, range): (Event, std::ops::Range<usize>)| {
        let Event::Start(Tag::Heading { level, .. }) = event else { return None };
        let written = body[range.clone()].strip_prefix('#')?;
        let name = written.trim_matches(['#', ' ', '\t', '\n', ':']).to_lowercase();
        (level == HeadingLevel::H2 || SECTIONS.contains(&name.as_str())).then_some(Heading {
            name,
            start: range.start,
            end: range.end,
        })
    };
    Parser::new(body).into_offset_iter().filter_map(heading).collect()
}

fn read_examples(entry: &mut Entry, section: &str, first_line: usize) -> Result<(), Problem> {
    let mut open: Option<Example> = None;
    for (event, range) in Parser::new(section).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                let line = first_line + line_at(section, range.start) - 1;
                let language = language.to_lowercase();
                let form = language.strip_suffix("-not").unwrap_or(&language);
                if !EXAMPLE_FORMS.contains(&form) {
                    let forms = EXAMPLE_FORMS.join("`, `");
                    let reason =
                        format!("an example's fence is one of `{forms}`, with or without `-not`");
                    return Err(Problem::new(&entry.path, line, reason));
                }
                let should_fire = form == language;
                open =
                    Some(Example { form: form.to_owned(), should_fire, text: String::new(), line });
            }
            (Event::Text(text), Some(example)) => example.text.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => entry.examples.extend(open.take()),
            _ => {}
        }
    }
    Ok(())
}
