//! The line of the user's own code behind a message which has no traceback.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::branch::{self, Branch, Entered};
use super::conventions::CONVENTIONS;
use super::{Scene, Seen, file, source};
use crate::facts::{Frame, SourceLine};

/// Less could be in any program.
const MIN_LETTERS: usize = 10;
/// A call that prints may open this far above its text.
const LINES_TO_CALL: usize = 2;
/// More lines of the message, and some tidying up, may come first.
const LINES_TO_EXIT: usize = 5;

/// Where a program puts a value into its text, or starts a new line.
static GAP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[-+ #\d.*]*[lhz]*[a-zA-Z]|\$?\{[^}]*\}|\$\([^)]*\)|\$\w+|\\(?:033\[[\d;]*m|.)")
        .expect("a valid regex")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"#).expect("a valid regex")
});

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    /// Code that the message quotes, to look for in place of the message's own words.
    code: Option<String>,
    /// How the names of the files to search end, in any case.
    ending: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Origin {
    file: String,
    line: u64,
    /// The test that let the program reach that line, and on which line it stands.
    test: Option<String>,
    test_line: Option<usize>,
    /// What the test came to. It is false for a line below `else`.
    outcome: Option<bool>,
    /// The statement above the test, whose result it may be about.
    before: Option<String>,
    /// The line is in a block that catches exceptions.
    is_in_handler: bool,
    /// The program then exits with an error.
    pub exits: bool,
    /// What a report shows.
    excerpt: Vec<SourceLine>,
}

impl From<Origin> for Frame {
    fn from(Origin { file, line, excerpt, .. }: Origin) -> Frame {
        let code = excerpt.iter().find(|it| it.line == line).map(|it| it.text.trim().to_owned());
        Frame { file, line, code, is_innermost: true, source: excerpt, ..Frame::default() }
    }
}

struct Match {
    line: usize,
    /// How much of the message it spells out.
    letters: usize,
}

struct Place {
    path: PathBuf,
    text: String,
    line: usize,
    letters: usize,
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Origin>> {
    let failure = scene.failure.as_deref().filter(|it| it.frame.is_none())?;
    let message = failure.lines.get(failure.message_start)?;
    let is_wanted = |path: &PathBuf| match &query.ending {
        Some(ending) => path.to_string_lossy().to_lowercase().ends_with(&ending.to_lowercase()),
        None => CONVENTIONS.code.is_code(path),
    };
    let search = |path: PathBuf| {
        let text = source::text_of(&path).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        let found = match &query.code {
            Some(code) => first_use(code, &lines).into_iter().collect(),
            None => printing(message, &lines),
        };
        let place = |Match { line, letters }| Place {
            path: path.clone(),
            text: text.clone(),
            line,
            letters,
        };
        found.into_iter().map(place).collect::<Vec<_>>()
    };
    let mut places: Vec<Place> = file::sources(scene).filter(is_wanted).flat_map(search).collect();
    // Of several copies of a program, the job ran the one that its script names, or the nearest.
    let rank = |it: &Place| {
        let stem = it.path.file_stem().unwrap_or_default().to_string_lossy();
        let mut words = scene.job.script_text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let workdir = &scene.job.place.workdir;
        let shared = it.path.iter().zip(workdir).take_while(|(a, b)| a == b).count();
        Reverse((it.letters, words.any(|word| word == stem), shared))
    };
    places.sort_by_key(rank);
    let (best, others) = places.split_first()?;
    others.first().is_none_or(|it| rank(it) != rank(best)).then_some(())?;

    let lines: Vec<&str> = best.text.lines().collect();
    let branch = Branch::around(&lines, best.line);
    let head = branch.as_ref().map_or(best.line..best.line, |it| it.head.clone());
    let shown =
        head.clone().filter(|&it| it < best.line).chain(source::statement(&lines, best.line));
    let mut facts = Origin {
        file: file::shown(&best.path, scene),
        line: best.line as u64 + 1,
        excerpt: shown.map(|at| source::quote(&lines, at)).collect(),
        exits: exits_after(&lines, best.line),
        ..Origin::default()
    };
    match branch.map(|it| it.entered) {
        Some(Entered::If { test, outcome }) => {
            let mut above = lines[..head.start].iter().rev().map(|it| it.trim());
            facts.before = above.find(|it| !CONVENTIONS.code.is_filler(it)).map(str::to_owned);
            facts.test = Some(test);
            (facts.test_line, facts.outcome) = (Some(head.start + 1), Some(outcome));
        }
        Some(Entered::OnException) => facts.is_in_handler = true,
        None => {}
    }
    Some(Seen { facts, observations: Vec::new() })
}

fn exits_after(lines: &[&str], at: usize) -> bool {
    let code = &CONVENTIONS.code;
    let is_in_main = branch::outermost(lines, at).is_some_and(|it| code.main.is_in(lines[it]));
    let mut next = branch::rest_of_block(lines, at).take(LINES_TO_EXIT);
    next.any(|it| code.exits.is_in(it) || is_in_main && code.returns_error.is_in(it))
}

/// R prints a call with its own spaces and quotes, and may cut it short.
fn first_use(code: &str, lines: &[&str]) -> Option<Match> {
    let bare = |text: &str| text.replace([' ', '\t', '`'], "").replace('\'', "\"");
    let wanted = bare(code);
    let is_in_name = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let is_name = code.chars().all(is_in_name);
    let uses = |&at: &usize| {
        let whole = || bare(&lines[source::statement(lines, at)].concat());
        !CONVENTIONS.code.is_filler(lines[at].trim())
            && match is_name {
                true => lines[at].split(|c| !is_in_name(c)).any(|it| it == wanted),
                false => whole().find(&wanted).is_some_and(|it| it < bare(lines[at]).len()),
            }
    };
    Some(Match { line: (0..lines.len()).find(uses)?, letters: wanted.len() })
}

fn printing(message: &str, lines: &[&str]) -> Vec<Match> {
    let telling: Vec<&str> =
        message.split(|c: char| !c.is_alphabetic()).filter(|it| it.len() > 3).collect();
    let prints = |at: usize| {
        let line = lines[at].trim();
        (telling.iter().any(|it| line.contains(it)) && !CONVENTIONS.code.is_filler(line))
            .then_some(())?;
        let letters = letters_spelt(line, message)?;
        let mut call = lines[at.saturating_sub(LINES_TO_CALL)..=at].iter();
        call.any(|it| CONVENTIONS.code.prints.is_in(&QUOTED.replace_all(it, "")))
            .then_some(Match { line: at, letters })
    };
    (0..lines.len()).filter_map(prints).collect()
}

/// The letters of `message` that a line of `code` holds in quotes. `None` unless they are much of
/// the message, and one of the line's texts is in it whole.
fn letters_spelt(code: &str, message: &str) -> Option<usize> {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
    let texts = QUOTED.captures_iter(code).filter_map(|it| it.get(1).or(it.get(2)));
    let printed_lines = texts.flat_map(|it| it.as_str().split("\\n"));
    let spelt = printed_lines.filter_map(|text| {
        let pieces = GAP.split(text).map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "));
        pieces.map(|it| message.contains(&it).then(|| letters(&it))).sum::<Option<usize>>()
    });
    let spelt: usize = spelt.sum();
    // Paths and what follows the last colon are mostly values.
    let own = message.rsplit_once(": ").map_or(message, |(start, _)| start);
    let wanted: usize = own.split(' ').filter(|it| !it.contains('/')).map(letters).sum();
    (spelt >= MIN_LETTERS && spelt * 3 >= wanted).then_some(spelt)
}
