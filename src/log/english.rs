//! Reads in English the common messages that were printed in another language.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use regex::{Captures, Regex};
use slurmdoc_index::{Catalog, Translation};

use super::clean::{Line, without_escapes};

/// A word, or a name in quotes.
const WORD: &str = r#"'[^']*'|"[^"]*"|\S+?"#;

/// Translates the `chosen` lines, and says whether any of them changed.
pub(super) fn translate(lines: &mut [Line], chosen: &BTreeSet<usize>, catalog: &Catalog) -> bool {
    if chosen.is_empty() {
        return false;
    }
    let all: String = chosen.iter().map(|&at| with_plain_marks(lines[at].whole())).collect();
    let phrases = catalog.translations().map(Phrase::new);
    let mut phrases: Vec<Phrase> = phrases.filter(|it| all.contains(&it.longest_word)).collect();
    // One wording may be part of another. A line's number is read first, as others stand after it.
    phrases.sort_by_key(|it| (!it.english.starts_with(':'), Reverse(it.foreign.len())));
    let in_english = |text: &str| {
        let plain = with_plain_marks(text);
        let english = phrases.iter().fold(plain.clone(), |text, phrase| phrase.replace_in(text));
        (english != plain).then_some(english)
    };
    chosen.iter().filter(|&&at| lines[at].translate(in_english)).count() > 0
}

/// With the colons, brackets and quotes of English.
fn with_plain_marks(text: &str) -> String {
    let spaced = [("« ", "'"), ("：", ": "), ("（", " ("), ("）", ")"), ("„", "\""), (" `", " '")];
    let is_french = text.contains("« ");
    let text = if is_french { text.replace(" »", "'") } else { text.to_owned() };
    let text = spaced.iter().fold(text, |text, (foreign, plain)| text.replace(foreign, plain));
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").replace(['«', '»', '「', '」'], "'").replace(" :", ":")
}

struct Phrase {
    english: &'static str,
    foreign: String,
    longest_word: String,
    pattern: OnceCell<Option<Regex>>,
}

impl Phrase {
    fn new(translation: Translation<'static>) -> Phrase {
        let foreign = with_plain_marks(&without_escapes(translation.foreign));
        let words = foreign.split(|c: char| !c.is_alphabetic());
        let longest_word = words.max_by_key(|word| word.len()).unwrap_or_default().to_owned();
        Phrase { english: translation.english, foreign, longest_word, pattern: OnceCell::new() }
    }

    /// Releases differ in their spaces.
    fn compile(&self) -> Option<Regex> {
        let mut source = regex::escape(&self.foreign).replace(' ', " ?");
        for slot in 1..=2 {
            let is_last = source.ends_with(&format!("%{slot}"));
            let word = if is_last { WORD.trim_end_matches('?') } else { WORD };
            source = source.replace(&format!("%{slot}"), &format!("(?<s{slot}>{word})"));
            source = source.replace(&format!(r"\#{slot}"), &format!("(?<s{slot}>[0-9]+)"));
        }
        Regex::new(&source).ok()
    }

    fn replace_in(&self, text: String) -> String {
        let pattern =
            text.contains(&self.longest_word).then(|| self.pattern.get_or_init(|| self.compile()));
        let Some(Some(pattern)) = pattern else { return text };
        let replace = |found: &Captures| {
            let range = found.get_match().range();
            match stands_apart(&text[..range.start], &found[0], &text[range.end..]) {
                true => self.in_english(found),
                false => found[0].to_owned(),
            }
        };
        pattern.replace_all(&text, replace).into_owned()
    }

    fn in_english(&self, found: &Captures) -> String {
        let mut pieces = self.english.split(['%', '#']);
        let mut english = pieces.next().unwrap_or_default().to_owned();
        for (slot, rest) in pieces.filter_map(|piece| piece.split_at_checked(1)) {
            let value = found.name(&format!("s{slot}")).map_or("", |it| it.as_str());
            match value.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
                Some(name) => english += &format!("'{name}'{rest}"),
                None => english += &format!("{value}{rest}"),
            }
        }
        english
    }
}

/// The same words in the middle of a sentence are someone's prose, and not the system's message.
fn stands_apart(before: &str, wording: &str, after: &str) -> bool {
    let is_word = char::is_alphabetic;
    !(wording.starts_with(is_word) && before.trim_end().ends_with(is_word)
        || wording.ends_with(is_word) && after.starts_with(|c| is_word(c) || c == '，'))
}
