//! An entry's Markdown to an [`Entry`].

mod body;
mod front;
mod values;
mod variants;

use crate::{Entry, Problem, template};

/// Reads one entry. Its templates are not run: see [`crate::validate`].
pub fn parse_entry(id: &str, path: &str, text: &str) -> Result<Entry, Problem> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let Some((front, body_start)) = split_front_matter(&text) else {
        let reason =
            "an entry starts with its keys between two `---` lines; only `title:` is required";
        return Err(Problem::new(path, 1, reason));
    };
    let mut entry = Entry { id: id.to_owned(), path: path.to_owned(), ..Entry::default() };
    front::read(&mut entry, &text[front.clone()], line_at(&text, front.start))?;
    body::read(&mut entry, &text[body_start..], line_at(&text, body_start))?;
    if !entry.kind.is_free_text() && entry.fix.is_empty() {
        let reason = "the entry needs a `## Fix` section that says what to do";
        return Err(Problem::new(path, line_at(&text, body_start), reason));
    }
    variants::read(&mut entry)?;
    for (key, text) in entry.sections() {
        if !entry.kind.is_free_text() {
            template::compile(text).map_err(|fault| fault.in_section(&entry, key))?;
        }
    }
    Ok(entry)
}

/// The keys' place in `text`, and where the body starts.
fn split_front_matter(text: &str) -> Option<(std::ops::Range<usize>, usize)> {
    let mut start = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let end = offset + line.len();
        match (line.trim_end(), start) {
            ("---", None) => start = Some(end),
            ("---", Some(start)) => return Some((start..offset, end)),
            ("", _) | (_, Some(_)) => {}
            (_, None) => return None,
        }
        offset = end;
    }
    None
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count()
}
