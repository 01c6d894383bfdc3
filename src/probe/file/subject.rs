//! Which path a message is about, where the script names it, and what it was wanted for.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::mention::{self, Mention, Position, resolve};
use crate::probe::Scene;
use crate::probe::conventions::CONVENTIONS;
use crate::script::{Command, is_known};

/// Some programs name the file on the line after their complaint.
const MESSAGE_LINES: usize = 3;
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Program,
    Input,
    Output,
    #[default]
    Unclear,
}

pub(super) struct Subject<'a> {
    /// As the program was given it.
    pub written: String,
    /// `None` if the folder that it starts from is unknown.
    pub path: Option<PathBuf>,
    /// Where its command ran.
    pub folder: Option<PathBuf>,
    pub command: Option<&'a Command>,
    pub mention: Option<Mention<'a>>,
    pub role: Role,
}

impl<'a> Subject<'a> {
    pub fn named(written: &str, scene: &'a Scene) -> Subject<'a> {
        let mention = mention_of(written, scene);
        let command = mention.as_ref().map(|it| it.command).or(scene.command());
        let folder = match command {
            Some(command) => mention::folder_of(command, scene),
            None => folder_of_work(scene),
        };
        // Some programs make a path absolute before they complain of it.
        let own = mention.as_ref().filter(|it| it.is_relative() && it.path(scene).is_some());
        let own = own.filter(|it| it.path(scene) == resolve(written, None, scene));
        let written = own.map_or(written, |it| it.text).to_owned();
        let path = resolve(&written, folder.as_deref(), scene);
        let role = role(&written, mention.as_ref(), scene);
        Subject { written, path, folder, command, mention, role }
    }

    pub fn at(mention: Mention<'a>, scene: &'a Scene) -> Subject<'a> {
        Subject {
            written: mention.text.to_owned(),
            path: mention.path(scene),
            folder: mention::folder_of(mention.command, scene),
            command: Some(mention.command),
            role: role(mention.text, Some(&mention), scene),
            mention: Some(mention),
        }
    }

    /// The word of the message that `is_at_fault`. If the message quotes no path, then the only such
    /// argument of the command.
    pub fn in_message(scene: &'a Scene, is_at_fault: impl Fn(&Subject) -> bool) -> Option<Self> {
        let arguments = || {
            let all = scene.command().map(mention::mentions).unwrap_or_default().into_iter();
            let paths = all.filter(|it| is_known(it.text) && looks_like_path(it.text));
            let mut faulty = paths.map(|it| Subject::at(it, scene)).filter(&is_at_fault);
            faulty.next().filter(|it| it.role != Role::Output && faulty.next().is_none())
        };
        let on_line = |line: &String| {
            let subjects = phrases(line).into_iter().map(|it| Subject::named(it, scene));
            let is_argument = |it: &Subject| {
                let mention = it.mention.as_ref();
                mention.is_some_and(|own| own.position != Position::Program && is_known(own.text))
            };
            let (named, others): (Vec<_>, Vec<_>) =
                subjects.filter(&is_at_fault).partition(is_argument);
            let (paths, words): (Vec<_>, Vec<_>) =
                named.into_iter().partition(|it| looks_like_path(&it.written));
            let others = others.into_iter().filter(|it| looks_like_path(&it.written));
            let is_set_off = |it: &Subject| {
                ["'", "\"", ": "]
                    .iter()
                    .any(|mark| line.contains(&format!("{mark}{}{}", it.written, mark.trim_end())))
            };
            paths.into_iter().chain(others).chain(words.into_iter().filter(is_set_off)).next()
        };
        let lines = message(scene);
        let Some(first) = lines.first() else { return arguments() };
        let is_quoted =
            |it: &str| ['\'', '"'].iter().any(|mark| first.contains(&format!("{mark}{it}")));
        if phrases(first).iter().any(|it| it.starts_with('/') && is_quoted(it)) {
            return on_line(first);
        }
        on_line(first)
            .or_else(|| lines.iter().skip(1).find_map(on_line).filter(|it| it.mention.is_some()))
            .or_else(arguments)
    }

    pub fn is_relative(&self) -> bool {
        !self.written.starts_with(['/', '~'])
    }
}

fn message(scene: &Scene) -> &[String] {
    let lines = scene.failure.as_ref().map_or(&[][..], |it| &it.lines[it.message_start..]);
    &lines[..lines.len().min(MESSAGE_LINES)]
}

/// What may be a path in `line`: what is quoted, and then its words, the last first. The program
/// that signs the line, and places in source code, are left out.
fn phrases(line: &str) -> Vec<&str> {
    let line = &line[..line.floor_char_boundary(MAX_PATH_BYTES)];
    let is_quote = |&(at, mark): &(usize, &str)| {
        let is_in_word = line[..at].ends_with(char::is_alphabetic)
            && line[at + mark.len()..].starts_with(char::is_alphabetic);
        !is_in_word
    };
    let quotes: Vec<usize> =
        line.match_indices(['\'', '"', '`']).filter(is_quote).map(|it| it.0).collect();
    let quoted = quotes.chunks_exact(2).map(|pair| &line[pair[0] + 1..pair[1]]);
    let said = match line.split_once(": ") {
        Some((signer, rest)) if !signer.contains(' ') && rest.contains(": ") => rest,
        _ => line,
    };
    let words = said.split([' ', '\'', '"', '`', '(', ')', '[', ']', '<', '>', ',', '=', ';']);
    let words = words.map(|it| it.trim_end_matches([':', '.', '!'])).filter(|it| !it.contains(':'));
    let is_place = |it: &str| {
        [" line ", ", line ", ": line ", "\", line "]
            .iter()
            .any(|after| line.contains(&format!("{it}{after}")))
    };
    let all = quoted.rev().chain(words.rev());
    all.filter(|it| !it.is_empty() && !is_place(it) && !it.contains("://")).take(64).collect()
}

pub(super) fn looks_like_path(text: &str) -> bool {
    let is_extension = |it: &str| {
        (1..=8).contains(&it.len())
            && it.starts_with(|c: char| c.is_ascii_alphabetic())
            && it.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let has_extension =
        text.rsplit_once('.').is_some_and(|(stem, it)| stem.len() > 1 && is_extension(it));
    // `I/O` and `java.io.IOException` are words.
    let is_class = !text.contains('/')
        && text
            .rsplit('.')
            .next()
            .is_some_and(|it| it.len() > 5 && it.starts_with(char::is_uppercase));
    !text.starts_with('-')
        && !text.contains("://")
        && !is_class
        && (has_extension || text.contains('/') && text.len() > 3)
}

/// In the command that failed if it has one, and a plain word before a computed one.
fn mention_of<'a>(written: &str, scene: &'a Scene) -> Option<Mention<'a>> {
    let is_it = |it: &Mention| {
        let folder = mention::folder_of(it.command, scene);
        let path = it.path(scene);
        it.text == written || path.is_some() && path == resolve(written, folder.as_deref(), scene)
    };
    let can_be_it = |it: &Mention| {
        let folder = mention::folder_of(it.command, scene);
        let below = folder.and_then(|it| Path::new(written).strip_prefix(it).ok()?.to_str());
        let fits = |value| mention::empty_variables(it.text, value).is_some();
        let is_telling = mention::has_own_text(it.text) || written.trim_matches('/').is_empty();
        !is_known(it.text) && is_telling && (fits(written) || below.is_some_and(fits))
    };
    let find = |mentions: Vec<Mention<'a>>| {
        let (used, assigned): (Vec<_>, Vec<_>) =
            mentions.into_iter().partition(|it| it.position != Position::Assigned);
        let among = |list: &[Mention<'a>]| {
            list.iter()
                .find(|it| is_it(it))
                .or_else(|| list.iter().find(|it| can_be_it(it)))
                .cloned()
        };
        among(&used).or_else(|| among(&assigned))
    };
    let is_printed = |it: &Mention| {
        it.command.without_launchers().first().is_some_and(|program| program.text == "echo")
            && it.position != Position::WrittenByShell
    };
    let mut everywhere = mention::in_script(&scene.job.commands);
    everywhere.retain(|it| !is_printed(it));
    scene.command().map(mention::mentions).and_then(find).or_else(|| find(everywhere))
}

/// Where all of the script's programs run, if that is one folder.
fn folder_of_work(scene: &Scene) -> Option<PathBuf> {
    let works = |it: &&Command| {
        it.without_launchers()
            .first()
            .is_some_and(|program| !CONVENTIONS.makes_nothing.is_in(program.basename()))
    };
    let mut folders =
        scene.job.commands.iter().filter(works).map(|it| mention::folder_of(it, scene));
    let Some(last) = folders.next_back() else { return Some(scene.job.place.workdir.clone()) };
    // Files are commonly copied to a folder before the script enters it.
    let moves = scene
        .job
        .commands
        .iter()
        .filter(|it| it.words.first().is_some_and(|word| word.text == "cd"));
    last.filter(|last| moves.count() == 1 || folders.all(|it| it.as_ref() == Some(last)))
}

fn role(written: &str, mention: Option<&Mention>, scene: &Scene) -> Role {
    let (writes, reads) = (&CONVENTIONS.writes, &CONVENTIONS.reads);
    let program = mention
        .and_then(|it| it.command.without_launchers().first())
        .map_or("", |it| it.basename());
    match mention.map(|it| it.position) {
        Some(Position::Program) => return Role::Program,
        Some(Position::Script | Position::ReadByShell) => return Role::Input,
        Some(Position::WrittenByShell) => return Role::Output,
        Some(Position::LastArgument) if writes.last_argument_of.is_in(program) => {
            return Role::Output;
        }
        _ if program == "cd" => return Role::Input,
        _ => {}
    }
    let label = mention.map_or("", |it| it.label);
    let said = message(scene).first().map(|it| it.replace(written, "")).unwrap_or_default();
    let frame = scene.failure.as_ref().and_then(|it| it.frame.as_ref());
    let code = frame.and_then(|it| it.code.as_ref());
    let name = written.rsplit('/').next().filter(|it| it.len() > 3).unwrap_or(written);
    let mut folders = Path::new(written).iter().rev().skip(1).filter_map(|it| it.to_str());
    match () {
        _ if reads.expectation.is_in(&said) => Role::Input,
        _ if code.is_some_and(|it| writes.code.is_in(&it.replace(name, ""))) => Role::Output,
        _ if functions(scene).any(|it| writes.function.is_in(it)) => Role::Output,
        _ if code.is_some_and(|it| reads.code.is_in(&it.replace(name, ""))) => Role::Input,
        _ if writes.option.is_in(label) => Role::Output,
        _ if reads.message.is_in(&said) || reads.option.is_in(label) => Role::Input,
        _ if writes.message.is_in(&said) => Role::Output,
        _ if code.is_none()
            && scene.failure.is_some()
            && folders.any(|it| writes.folder.is_in(it))
            && !has_folder(written, scene) =>
        {
            Role::Output
        }
        _ => Role::Unclear,
    }
}

/// Those that the user's code had called, in the traceback of the failure.
fn functions(scene: &Scene) -> impl Iterator<Item = &str> {
    let failure = scene.failure.as_deref();
    let own = failure.and_then(|it| it.frame.as_ref()).map(|it| &*it.file);
    let above = failure.map_or(&[][..], |it| &it.lines[..it.message_start]);
    let called = above.iter().rev().take_while(move |it| own.is_some_and(|own| !it.contains(own)));
    called.filter_map(|it| Some(it.strip_prefix("File \"")?.rsplit_once(", in ")?.1))
}

fn has_folder(written: &str, scene: &Scene) -> bool {
    let path = resolve(written, scene.directory().as_deref(), scene);
    path.is_none_or(|it| it.parent().is_none_or(Path::exists))
}
