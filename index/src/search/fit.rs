//! The second look at the best few: whether an entry is about the question, or only has its words.

use super::question::Question;
use super::words;
use crate::{Entry, Kind};

/// The gain for a title or keyword that says just what was asked.
const PHRASE_GAIN: f32 = 0.8;
/// The loss, for each unit of its rarity, of a topic that the question does not name.
const TOPIC_LOSS: f32 = 0.08;

/// A factor for the entry's score. `is_quoted` if one of its signatures matches the question.
pub(super) fn of(entry: &Entry, question: &Question, is_quoted: bool, topic_rarity: f32) -> f32 {
    let kind = match entry.kind {
        Kind::Generic if is_quoted => 1.5,
        _ if is_quoted => 2.0,
        Kind::Guide if question.asks_how => 1.35,
        Kind::Guide => 1.15,
        Kind::Harmless | Kind::Check | Kind::Symptom | Kind::Snippet | Kind::Manager => 0.9,
        Kind::Cause | Kind::Generic => 1.0,
    };
    // "Out of memory" is not about VASP until someone says so.
    let is_for_all = entry.kind == Kind::Guide || entry.from_site || is_quoted;
    let is_named = question.strength(&words::stem(entry.topic())) > 0.0;
    let topic = if is_for_all || is_named { 1.0 } else { 1.0 - TOPIC_LOSS * topic_rarity };
    let phrases = std::iter::once(&entry.title).chain(&entry.keywords);
    let phrase = phrases.map(|phrase| likeness(phrase, question)).fold(0.0, f32::max);
    kind * topic * (1.0 + PHRASE_GAIN * phrase)
}

/// From 0 to 1: how much of `phrase` was asked for, and how much of the question that is.
fn likeness(phrase: &str, question: &Question) -> f32 {
    let (mut asked, mut all) = (0.0, 0.0);
    for name in words::names(phrase) {
        let may_match = question.may_hold(&phrase[name.clone()]);
        if may_match {
            for word in words::of_name(phrase, name).filter(|word| !word.is_compound) {
                asked += question.strength(&word.stem);
                all += 1.0;
            }
        } else if !words::is_stop_word(&phrase[name]) {
            all += 1.0;
        }
    }
    let precision: f32 = asked / f32::max(all, 1.0);
    precision.powf(1.5) * (asked / question.length as f32).min(1.0).sqrt()
}
