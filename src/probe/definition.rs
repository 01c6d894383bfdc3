//! Where the user's own code gives a name its value.

use std::collections::BTreeSet;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::branch::{self, Branch, Entered};
use super::conventions::CONVENTIONS;
use super::{Scene, Seen, source, spelling};

const MAX_CODE_BYTES: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    name: String,
    /// For a message with no traceback, the place that uses the name.
    file: Option<String>,
    line: Option<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Definition {
    name: String,
    /// The failing one.
    line: usize,
    /// The last above the failing line, in its own function or else at the top level.
    above: Option<Assignment>,
    below: Option<Assignment>,
    /// In another function.
    elsewhere: Option<Assignment>,
    commented_out: Option<Assignment>,
    /// `self.rate` or `args.rate`, for `rate`.
    qualified: Option<String>,
    meant: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Assignment {
    line: usize,
    code: String,
    function: Option<String>,
    /// The test of the branch that it is in, unless the failing line is in that branch too.
    only_if: Option<String>,
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Definition>> {
    let (text, failing) = match query.file.as_ref().zip(query.line.as_ref()) {
        Some((file, line)) => {
            let path = super::file::resolve(file, Some(&scene.job.place.workdir), scene)?;
            (source::text_of(&path)?, line.parse::<usize>().ok()?)
        }
        None => source::as_it_ran(scene)?,
    };
    let lines: Vec<&str> = text.lines().collect();
    let at = failing.checked_sub(1).filter(|&at| at < lines.len())?;
    let name = &*query.name;
    let assigns = assignment_of(name)?;
    let function = |line: usize| branch::function_around(&lines, line);
    let describe = |line: usize| {
        let code = lines[line].trim();
        let is_apart = |it: &Branch| !it.holds(&lines, at) && it.head.start != line;
        let only_if =
            Branch::around(&lines, line).filter(is_apart).and_then(|it| match it.entered {
                Entered::If { test, outcome: true } => Some(test),
                _ => None,
            });
        Assignment {
            line: line + 1,
            code: code[..code.floor_char_boundary(MAX_CODE_BYTES)].to_owned(),
            function: function(line).map(|it| it.name.to_owned()),
            only_if,
        }
    };
    let is_code = |line: usize| !CONVENTIONS.code.is_filler(lines[line].trim());
    let is_assignment = |&line: &usize| {
        let code = lines[line].trim().trim_start_matches(['#', ' ']);
        line != at && assigns.is_match(code) && !source::is_continued(&lines, line)
    };
    let (live, dead): (Vec<usize>, Vec<usize>) =
        (0..lines.len()).filter(is_assignment).partition(|&it| is_code(it));
    let scope_of = |line: usize| function(line).map(|it| it.line);
    let within = |scope| live.iter().copied().filter(move |&it| scope_of(it) == scope);
    let own = scope_of(at);
    let is_parameter = function(at).is_some_and(|it| it.takes(name, &lines));
    let outer = || within(None).next_back().filter(|_| own.is_some() && !is_parameter);
    let is_foreign = |it: &usize| scope_of(*it).is_some() && scope_of(*it) != own;
    // `self` is another object in another class.
    let is_within_reach = |it: &usize| {
        !name.starts_with("self.")
            || branch::outermost(&lines, *it) == branch::outermost(&lines, at)
    };

    let code = || (0..lines.len()).filter(|&it| is_code(it)).map(|it| lines[it]);
    let is_in_name = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let words: BTreeSet<&str> = code().flat_map(|it| it.split(|c| !is_in_name(c))).collect();
    let is_set = |word: &&str| {
        assignment_of(word).is_some_and(|it| code().any(|line| it.is_match(line.trim())))
    };
    let alike = super::near::plausible(name, &words);
    let alike: Vec<String> = alike.into_iter().filter(|it| is_set(&it.as_str())).collect();
    let mut holders = CONVENTIONS.code.holders.iter().map(|it| format!("{it}.{name}"));
    let facts = Definition {
        name: name.to_owned(),
        line: failing,
        above: within(own).rfind(|&it| it < at).or_else(outer).map(describe),
        below: within(own).find(|&it| it > at).map(describe),
        elsewhere: live.iter().copied().filter(is_within_reach).find(is_foreign).map(describe),
        commented_out: dead.into_iter().rfind(|&it| it < at).map(describe),
        qualified: holders.find(|it| words.contains(&**it)),
        meant: spelling::plainly_meant(name, &alike),
    };
    Some(Seen { facts, observations: Vec::new() })
}

fn assignment_of(name: &str) -> Option<Regex> {
    Regex::new(&CONVENTIONS.code.assigns.replace("NAME", &regex::escape(name))).ok()
}
