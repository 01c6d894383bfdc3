//! What a job's logs show of the script that wrote them.

use std::collections::HashSet;

use crate::log::Digest;

/// A shorter text could be in any log.
const MIN_PHRASE_BYTES: usize = 10;
const MAX_COMPLAINTS: usize = 20;

pub(super) struct Traces<'a> {
    lines: Vec<&'a str>,
    names: HashSet<&'a str>,
    complaints: Vec<Complaint<'a>>,
}

/// As in `slurm_script: line 18: pilon: command not found`.
struct Complaint<'a> {
    line: usize,
    subject: &'a str,
    /// The subject stood where a command's name does.
    is_command: bool,
}

impl<'a> Traces<'a> {
    pub fn in_logs(logs: &'a [Digest]) -> Traces<'a> {
        let lines: Vec<&str> = logs.iter().flat_map(|it| &it.lines).map(|it| it.whole()).collect();
        let complaints = lines.iter().filter_map(|it| Complaint::of(it)).take(MAX_COMPLAINTS);
        Traces {
            names: lines.iter().flat_map(|it| names_in(it)).collect(),
            complaints: complaints.collect(),
            lines,
        }
    }

    /// The names and the echoed phrases of `script` that the logs have too.
    pub fn repeated<'s>(&self, script: &'s str) -> HashSet<&'s str> {
        let code = || script.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let names = code().flat_map(names_in).filter(|name| self.names.contains(name));
        let phrases = code().filter_map(|line| line.strip_prefix("echo "));
        let phrases = phrases.filter_map(|text| text.trim_matches(['"', '\'']).split('$').next());
        let phrases = phrases.map(str::trim).filter(|phrase| {
            phrase.len() >= MIN_PHRASE_BYTES && self.lines.iter().any(|it| it.starts_with(phrase))
        });
        names.chain(phrases).collect()
    }

    /// The shell complained of a word which `script` has on that very line.
    pub fn confirm(&self, script: &str) -> bool {
        self.complaints.iter().any(|it| it.is_about(&it.statement(script)))
    }

    /// It complained of a line of `script` that cannot have given the word, and of none that did.
    pub fn belie(&self, script: &str) -> bool {
        let is_impossible = |it: &Complaint| !it.may_be_computed_by(&it.statement(script));
        !self.confirm(script) && self.complaints.iter().any(is_impossible)
    }
}

impl<'a> Complaint<'a> {
    fn of(text: &'a str) -> Option<Complaint<'a>> {
        let (line, rest) = text.split_once("/slurm_script: line ")?.1.split_once(": ")?;
        // Of a program that a signal killed, it gives the process id, the signal and the command.
        let was_killed = rest.trim_start().split(' ').next()?.parse::<u32>().is_ok();
        let killed = || rest.split(' ').find(|it| it.contains(['/', '.']) && !it.contains('$'));
        let subject = if was_killed { killed()? } else { rest.split_once(": ")?.0 };
        let subject = subject.trim_end_matches('/').rsplit('/').next()?;
        let is_word = subject.contains(char::is_alphabetic)
            && subject.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
        let is_command = rest.ends_with(": command not found");
        Some(Complaint { line: line.parse().ok()?, subject, is_command }).filter(|_| is_word)
    }

    /// The shell may name any line of a command that is continued.
    fn statement(&self, script: &str) -> String {
        let lines: Vec<&str> = script.lines().collect();
        let Some(at) = self.line.checked_sub(1).filter(|&at| at < lines.len()) else {
            return String::new();
        };
        let goes_on = |line: &&&str| line.trim_end().ends_with(['\\', '|', '&']);
        let first = at - lines[..at].iter().rev().take_while(goes_on).count();
        let last = at + lines[at..lines.len() - 1].iter().take_while(goes_on).count();
        lines[first..=last].join("\n")
    }

    fn may_be_computed_by(&self, code: &str) -> bool {
        let starts_command =
            |part: &str| part.trim_start().trim_start_matches('"').starts_with('$');
        let mut commands = code.split(['|', ';', '&', '(', ')', '=', '`']);
        code.contains(['$', '`', '*']) && (!self.is_command || commands.any(starts_command))
    }

    fn is_about(&self, code: &str) -> bool {
        code.split(self.subject).skip(1).any(|after| !after.starts_with('='))
    }
}

/// The words that someone made up, such as `train.py` and `run_2`.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    let words = words.map(|word| word.trim_matches(['-', '_', '.']));
    words.filter(|word| word.contains(['_', '.']) && word.contains(char::is_alphabetic))
}
