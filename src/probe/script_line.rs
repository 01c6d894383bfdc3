//! The command of the batch script that failed, where the log leaves no doubt which it is.

use std::collections::HashSet;
use std::ops::Range;

use super::{Failure, Scene};
use crate::facts::ScriptLine;
use crate::script::{Command, line_number};

/// A script that `may_have_changed` since the job ran is quoted only where the message bears it out.
pub fn failed_line(scene: &Scene, may_have_changed: bool) -> Option<ScriptLine> {
    let (failure, job) = (scene.failure.as_deref()?, &scene.job);
    let mentioned = names_in(failure);
    let mentions = |command: &Command| {
        command.words.iter().filter(|word| mentioned.contains(word.basename())).count()
    };
    let named = failure.frame.as_ref().filter(|frame| frame.is_in_batch_script());
    let lines_of = |span: &Range<usize>| {
        line_number(&job.script_text, span.start)..line_number(&job.script_text, span.end) + 1
    };
    let lines = match (named, scene.command()) {
        (Some(frame), None) => frame.line as usize..(frame.line as usize).saturating_add(1),
        (Some(_), Some(command)) => lines_of(&command.span),
        (None, command) => {
            let command = command?;
            let mut others = job.commands.iter().filter(|it| it.span != command.span);
            let has_rival = others.any(|it| mentions(it) >= mentions(command));
            (!has_rival).then(|| lines_of(&command.span))?
        }
    };
    let all = job.script_text.lines().skip(lines.start.checked_sub(1)?);
    let code = all.take(lines.len()).collect::<Vec<_>>().join("\n").trim().to_owned();
    let is_borne_out = !may_have_changed || words(&code).any(|word| mentioned.contains(word));
    (!code.is_empty() && is_borne_out).then(|| ScriptLine {
        file: job.script_name.clone(),
        line: lines.start as u64,
        code,
    })
}

/// The words of the message's first line, and of a traceback's frames.
fn names_in(failure: &Failure) -> HashSet<&str> {
    let frames = failure.lines.iter().filter(|line| line.starts_with("File \""));
    frames.chain(failure.lines.get(failure.message_start)).flat_map(|it| words(it)).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_.+".contains(c)).filter(|it| !it.is_empty())
}
