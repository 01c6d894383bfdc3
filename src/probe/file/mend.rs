//! The script with a path put right. A change is kept only if reading the script again shows that
//! it turns wrong paths into right ones, and touches no other.

use std::ops::Range;
use std::path::{Path, PathBuf};

use slurmdoc_index::template::shell_quote;

use super::array::INDEX;
use super::mention::{self, Mention, Position};
use super::subject::{Role, Subject};
use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::script::rewrite::{self, Patch, Replacement};
use crate::script::{Command, Script, is_known};

/// Each costs a reading of the script.
const MAX_TRIALS: usize = 30;

pub(super) fn patched(scene: &Scene, change: impl FnOnce(&mut Patch)) -> Option<String> {
    let script = Script::parse("", scene.job.script_text.clone());
    let mut patch = Patch::new(&script);
    change(&mut patch);
    Some(patch.finish()).filter(|it| *it != script.text)
}

pub(super) fn replaced(scene: &Scene, places: Vec<Replacement>) -> Option<String> {
    patched(scene, |patch| places.into_iter().for_each(|(span, new)| patch.replace(span, &new)))
}

/// `path` as a word of a command that runs in `folder`.
pub(super) fn spelt(path: &Path, folder: Option<&Path>, scene: &Scene) -> String {
    let quoted = |it: &Path| shell_quote(&it.to_string_lossy()).into_owned();
    let below =
        |base: Option<&Path>| path.strip_prefix(base?).ok().filter(|it| *it != Path::new(""));
    match (below(folder), below(scene.home())) {
        (Some(rest), _) if rest.to_string_lossy().starts_with('-') => format!("./{}", quoted(rest)),
        (Some(rest), _) => quoted(rest),
        (_, Some(rest)) => format!("~/{}", quoted(rest)),
        _ => quoted(path),
    }
}

/// Both without the parts that they end in alike, as far as the first then still does not exist.
pub(super) fn diverging<'a>(mut wrong: &'a Path, mut right: &'a Path) -> (&'a Path, &'a Path) {
    while let Some(above) = wrong.parent().zip(right.parent())
        && wrong.file_name() == right.file_name()
        && !above.0.exists()
    {
        (wrong, right) = above;
    }
    (wrong, right)
}

/// With `right` wherever the script leads through `wrong`.
pub(super) fn repointed(
    subject: &Subject,
    wrong: &Path,
    right: &Path,
    scene: &Scene,
) -> Option<String> {
    let (wrong, right) = diverging(wrong, right);
    let text = &scene.job.script_text;
    let mut trials = 0;
    rewordings(subject, wrong, right, scene).into_iter().find_map(|(old, new)| {
        let mut is_cured = false;
        let mut kept = Vec::new();
        for at in rewrite::occurrences(text, 0..text.len(), &old, char::is_alphanumeric) {
            trials += 1;
            (trials <= MAX_TRIALS).then_some(())?;
            let place = (at..at + old.len(), rewrite::within_quotes(&text[..at], &new));
            let effect = effect(&place, wrong, right, scene);
            let is_whole_path = subject.written.starts_with(&old)
                && text[at..].starts_with(&subject.written)
                && text[..at].ends_with([' ', '"', '\'', '(', '=']);
            let effect =
                if effect == Effect::Unseen && is_whole_path { Effect::Cures } else { effect };
            is_cured |= effect == Effect::Cures;
            kept.extend(matches!(effect, Effect::Cures | Effect::CuresAnother).then_some(place));
        }
        replaced(scene, Some(kept).filter(|_| is_cured)?)
    })
}

/// Old and new text that may make `right` of `wrong`, the least change first.
fn rewordings(
    subject: &Subject,
    wrong: &Path,
    right: &Path,
    scene: &Scene,
) -> Vec<(String, String)> {
    let (old, new) = (wrong.to_string_lossy(), right.to_string_lossy());
    let tokens = |it: &str| -> Vec<String> {
        let letters: Vec<char> = it.chars().collect();
        letters
            .chunk_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric())
            .map(String::from_iter)
            .collect()
    };
    let (old, new) = (tokens(&old), tokens(&new));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    // Where something is only added, it is added to the word before or after.
    let margins = [(0, 0), (2, 0), (0, 1), (1, 1)].into_iter().filter_map(|(before, after)| {
        let (start, end) = (start.checked_sub(before)?, end.checked_sub(after)?);
        let (old, new) =
            (old[start..old.len() - end].concat(), new[start..new.len() - end].concat());
        let trim = |it: &str| {
            if before == 2 { it.trim_end_matches('/').to_owned() } else { it.to_owned() }
        };
        let is_plain = new.is_empty() || shell_quote(&new) == new;
        (is_plain && old.contains(char::is_alphanumeric)).then(|| (trim(&old), trim(&new)))
    });
    let folder = subject.folder.as_deref();
    let mut whole = spelt(right, folder, scene);
    if subject.role == Role::Program && !whole.contains('/') && !right.is_dir() {
        whole.insert_str(0, "./");
    }
    let in_home = scene.home().and_then(|home| wrong.strip_prefix(home).ok());
    let homes = in_home
        .into_iter()
        .flat_map(|rest| ["~", "$HOME", "${HOME}"].map(|it| Path::new(it).join(rest)));
    let given = Path::new(&subject.written).ancestors().find(|it| {
        mention::resolve(&it.to_string_lossy(), folder, scene).as_deref() == Some(wrong)
    });
    let forms = given.map(Path::to_owned).into_iter().chain([wrong.to_owned()]).chain(homes);
    let wholes = forms.map(|it| (it.to_string_lossy().into_owned(), whole.clone()));
    let padded = padded_index(
        &old[start..old.len() - end].concat(),
        &new[start..new.len() - end].concat(),
        scene,
    );
    padded.into_iter().chain(margins).chain(wholes).collect()
}

/// Where `old` has the task's index, and `new` the same with zeros before it.
fn padded_index(old: &str, new: &str, scene: &Scene) -> Vec<(String, String)> {
    let digits = |it: &str| it.matches(|c: char| c.is_ascii_digit()).collect::<String>();
    let (old, new) = (digits(old), digits(new));
    if scene.job.place.variables.get(INDEX) != Some(&old) || old == new {
        return Vec::new();
    }
    let padded = format!("$(printf %0{}d ${INDEX})", new.len());
    [format!("${{{INDEX}}}"), format!("${INDEX}")].map(|it| (it, padded.clone())).into()
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Cures,
    /// A path that was missing in the same way now exists.
    CuresAnother,
    /// It is in no command's words, but in a loop's list or a here-document.
    Unseen,
    Other,
}

fn effect(place: &Replacement, wrong: &Path, right: &Path, scene: &Scene) -> Effect {
    let Some(text) = replaced(scene, vec![place.clone()]) else { return Effect::Other };
    let commands = Script::parse("", text).commands(scene.job.place.variables.clone());
    let (before, after) = (mention::in_script(&scene.job.commands), mention::in_script(&commands));
    let changed: Vec<_> =
        before.iter().zip(&after).filter(|(old, new)| old.text != new.text).collect();
    let cures = |(old, new): &(&Mention, &Mention)| {
        old.leads_through(wrong, scene) && new.leads_through(right, scene)
    };
    let is_welcome = |pair @ (old, new): &(&Mention, &Mention)| {
        let is_printed =
            old.command.without_launchers().first().is_some_and(|it| it.text == "echo")
                && old.position != Position::WrittenByShell;
        cures(pair)
            || old.position == Position::Assigned
            || is_printed
            || !old.exists(scene) && new.exists(scene)
    };
    match () {
        _ if before.len() != after.len() || !changed.iter().all(is_welcome) => Effect::Other,
        _ if changed.is_empty() => Effect::Unseen,
        _ if changed.iter().any(cures) => Effect::Cures,
        _ if changed.iter().any(|(_, new)| new.exists(scene)) => Effect::CuresAnother,
        _ => Effect::Other,
    }
}

/// The relative paths of the commands that run where `command` does, other than those that the
/// script makes.
fn neighbours<'a>(command: &Command, scene: &'a Scene) -> Vec<Mention<'a>> {
    let mut all = mention::in_script(&scene.job.commands);
    let is_made = |it: &&Mention| Subject::at((*it).clone(), scene).role == Role::Output;
    let made: Vec<PathBuf> = all.iter().filter(is_made).filter_map(|it| it.path(scene)).collect();
    all.retain(|it| {
        let is_command_name = it.position == Position::Program && !it.text.contains('/');
        it.is_relative()
            && it.command.directory == command.directory
            && it.position != Position::Assigned
            && !is_command_name
            && it.text != "."
            && it.path(scene).is_none_or(|path| !made.contains(&path))
    });
    all
}

/// Where a mention's path starts in the script's text.
fn start_of(mention: &Mention, text: &str) -> usize {
    let word = &text[mention.span.clone()];
    let option = word.find(&format!("{}=", mention.label)).filter(|_| !mention.label.is_empty());
    let start = option.map_or(0, |at| at + mention.label.len() + 1);
    mention.span.start + start + usize::from(word[start..].starts_with('"'))
}

fn prefixed(mention: &Mention, prefix: &str, text: &str) -> Replacement {
    let at = start_of(mention, text);
    let dot = if text[at..].starts_with("./") { 2 } else { 0 };
    (at..at + dot, rewrite::within_quotes(&text[..at], prefix))
}

fn submit_folder(scene: &Scene) -> &'static str {
    let has_space = scene.job.place.workdir.to_string_lossy().contains(char::is_whitespace);
    if has_space { "\"$SLURM_SUBMIT_DIR\"/" } else { "$SLURM_SUBMIT_DIR/" }
}

/// After a `cd`: with each path that is still in the folder of the submission starting there.
pub(super) fn anchored(subject: &Subject, scene: &Scene) -> Option<String> {
    let (own, text) = (
        subject
            .mention
            .as_ref()
            .filter(|it| it.is_relative() && it.position != Position::Assigned)?,
        &scene.job.script_text,
    );
    let is_left_behind = |it: &Mention| {
        it.span == own.span || !it.exists(scene) && scene.job.place.workdir.join(it.text).exists()
    };
    let left = neighbours(own.command, scene).into_iter().filter(is_left_behind);
    replaced(scene, left.map(|it| prefixed(&it, submit_folder(scene), text)).collect())
}

/// Whether more of the script than `subject` expects to run in `folder`.
pub(super) fn is_expected(folder: &Path, subject: &Subject, scene: &Scene) -> bool {
    let others = subject.command.map(|it| neighbours(it, scene)).unwrap_or_default();
    let is_here = |it: &Mention| it.exists(scene) && !folder.join(it.text).exists();
    let is_there = |it: &Mention| {
        it.text != subject.written && !it.exists(scene) && folder.join(it.text).exists()
    };
    let is_own = super::search::script_folder(scene).as_deref() == Some(folder);
    others.iter().any(is_there) && (is_own || !others.iter().any(is_here))
        || is_own && !others.iter().any(is_here)
}

/// With a `cd` to `folder` before the work, and every path that this would break still right.
pub(super) fn entering(folder: &Path, subject: &Subject, scene: &Scene) -> Option<String> {
    let text = &scene.job.script_text;
    let works = |it: &&Command| {
        it.without_launchers()
            .first()
            .is_some_and(|it| !CONVENTIONS.makes_nothing.is_in(it.basename()) || it.text == "mkdir")
    };
    let command = subject.command.or_else(|| scene.job.commands.iter().rfind(works))?;
    let is_beside = |it: &&Command| {
        it.directory == command.directory
            && (works(it) || it.span == command.span || !it.written_to.is_empty())
    };
    let start = scene.job.commands.iter().find(is_beside)?.place.statement.0;
    let from = subject.folder.as_deref()?;
    // Otherwise the statement itself changes folder, or a later one does from here.
    let first = scene.job.commands.iter().find(|it| it.span.start >= start)?;
    let is_broken =
        |it: &Mention| it.span.start >= start && it.exists(scene) && !folder.join(it.text).exists();
    let broken: Vec<Mention> = neighbours(command, scene).into_iter().filter(is_broken).collect();
    let respelt = |it: &Mention| {
        let at = start_of(it, text);
        let mut new = spelt(&it.path(scene)?, Some(folder), scene);
        if it.position == Position::Program && !new.contains('/') {
            new.insert_str(0, "./");
        }
        match text[at..].starts_with(it.text) {
            true => Some((at..at + it.text.len(), rewrite::within_quotes(&text[..at], &new))),
            false => Some(prefixed(it, &format!("{}/", spelt(from, None, scene)), text)),
        }
    };
    let places: Vec<Replacement> = broken.iter().map(respelt).collect::<Option<_>>()?;
    (first.directory == command.directory).then_some(())?;
    patched(scene, |patch| {
        patch.insert_before(start, &format!("cd {} || exit 1", spelt(folder, None, scene)));
        places.into_iter().for_each(|(span, new)| patch.replace(span, &new));
    })
}

/// With `$HOME` for each `~/` that the shell leaves as it is, if one of them starts `written`.
pub(super) fn with_home(written: &str, scene: &Scene) -> Option<String> {
    let text = &scene.job.script_text;
    let mentions = mention::in_script(&scene.job.commands);
    mentions.iter().find(|it| {
        it.text.starts_with('~')
            && written.starts_with(it.text.split('$').next().unwrap_or_default())
    })?;
    let literal = mentions.iter().filter(|it| it.text.starts_with('~')).filter_map(|it| {
        let at = it.span.start + text[it.span.clone()].find('~')?;
        let is_option = text[it.span.start..at].starts_with('-');
        let is_home = text[at + 1..].starts_with(['/', '"', '\'']);
        (is_home && (is_option || text[..at].ends_with(['"', '\'']))).then_some(at)
    });
    let home = |at: usize| {
        (at..at + 1, rewrite::within_quotes(&text[..at], "$HOME").replace("'$HOME'", "'\"$HOME\"'"))
    };
    replaced(scene, literal.map(home).collect())
}

/// With double quotes in place of the single ones that keep a variable in `written` as it is.
pub(super) fn with_double_quotes(written: &str, scene: &Scene) -> Option<String> {
    let text = &scene.job.script_text;
    let quoted = text.match_indices('\'').map(|it| it.0).collect::<Vec<_>>();
    let spans = quoted.windows(2).map(|pair| pair[0]..pair[1] + 1).filter(|it| {
        let inside = &text[it.start + 1..it.end - 1];
        inside.starts_with(['$', '/', '~'])
            && inside.contains('$')
            && written.starts_with(inside)
            && !inside.contains(['"', '`', '\\', '('])
    });
    replaced(
        scene,
        spans.map(|it| (it.clone(), format!("\"{}\"", &text[it.start + 1..it.end - 1]))).collect(),
    )
}

/// Words that the shell splits at a space, although together they are a path.
pub(super) struct Split {
    pub path: String,
    span: Range<usize>,
}

pub(super) fn split_paths(scene: &Scene) -> Vec<Split> {
    const MAX_WORDS: usize = 5;
    let text = &scene.job.script_text;
    let in_command = |command: &Command| {
        let (words, folder) = (mention::mentions(command), mention::folder_of(command, scene));
        let runs = (1..=MAX_WORDS).rev().flat_map(|count| words.windows(count));
        let split = runs
            .filter(|run| run.iter().all(|it| it.position != Position::Assigned))
            .filter_map(|run| {
                let span = run[0].span.start..run[run.len() - 1].span.end;
                let path = run.iter().map(|it| it.text).collect::<Vec<_>>().join(" ");
                let is_bare = !text.get(span.clone())?.contains(['"', '\'', '\\', '*', '<', '>']);
                let after_space = path.len()
                    - path.rsplit(' ').next().filter(|it| it.len() < path.len() && is_bare)?.len();
                let spaced = &path
                    [..path[after_space..].find('/').map_or(path.len(), |at| after_space + at)];
                (is_known(spaced) && mention::resolve(spaced, folder.as_deref(), scene)?.exists())
                    .then_some(Split { path, span })
            });
        split.collect::<Vec<_>>()
    };
    scene.job.commands.iter().flat_map(in_command).collect()
}

pub(super) fn quoted(split: &[Split], scene: &Scene) -> Option<String> {
    let quote = |it: &Split| {
        let word = &scene.job.script_text[it.span.clone()];
        let word = word.strip_prefix("~/").map_or(word.to_owned(), |rest| format!("$HOME/{rest}"));
        (it.span.clone(), format!("\"{word}\""))
    };
    replaced(scene, split.iter().map(quote).collect())
}

/// With a `mkdir` for the folder of an output, as the script spells it, before its command.
pub(super) fn making_folder(output: &Mention, scene: &Scene) -> Option<String> {
    let text = &scene.job.script_text;
    let word = text.get(output.span.clone()).filter(|_| output.position != Position::Assigned)?;
    let word = word.strip_prefix(&format!("{}=", output.label)).unwrap_or(word);
    let start = output.command.span.start;
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    // In a loop the name may differ each time, so the line goes just above the command.
    (text[line_start..start].trim().is_empty()
        && !text[..line_start].trim_end().ends_with(['\\', '|', '&']))
    .then_some(())?;
    patched(scene, |patch| patch.insert_before(start, &format!("mkdir -p \"$(dirname {word})\"")))
}
