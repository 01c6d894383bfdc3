//! Places in source code that a log names, and whether the code is the user's own.

use std::sync::LazyLock;

use super::Line;
use crate::facts::Frame;

const STACK_LINES: usize = 60;
const SOURCE_EXTENSIONS: [&str; 12] =
    ["jl", "java", "scala", "rs", "f", "f90", "f95", "f03", "for", "r", "pl", "m"];

static LIBRARY_PLACES: LazyLock<Vec<&str>> = LazyLock::new(|| library_code("place "));
static LIBRARY_PACKAGES: LazyLock<Vec<&str>> = LazyLock::new(|| library_code("package "));

fn library_code(kind: &str) -> Vec<&'static str> {
    let lines = include_str!("../../kb/library-code.txt").lines();
    lines.filter_map(|line| line.strip_prefix(kind)).collect()
}

pub(super) struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
    pub function: Option<&'a str>,
}

impl Place<'_> {
    pub fn is_users(&self) -> bool {
        // Julia names the files of its own base as `./file.jl`; Cython ones are relative too.
        let is_built_in = (self.file.starts_with("./") && self.file.ends_with(".jl"))
            || self.file == "Base.jl"
            || self.file.ends_with(".pyx")
            || self.file.ends_with(".pxi");
        // The launcher that pip writes for a package's command.
        let is_launcher = self.file.rsplit('/').nth(1) == Some("bin")
            && !self.file.ends_with(".py")
            && self.function == Some("<module>");
        let in_package = |name: &str| {
            (self.file.ends_with(".java") || self.file.ends_with(".scala"))
                && LIBRARY_PACKAGES.iter().any(|package| name.starts_with(package))
        };
        !is_built_in
            && !is_launcher
            && !self.function.is_some_and(in_package)
            && !LIBRARY_PLACES.iter().any(|place| self.file.contains(place))
    }

    /// A file of an installed package, which is not run by itself.
    pub fn is_imported(&self) -> bool {
        self.file.contains("-packages/") && !self.file.ends_with("main__.py")
    }

    /// The installed package, or the module of Python's own library, that the file belongs to.
    pub fn library(&self) -> Option<&str> {
        let below_python = || self.file.rsplit_once("/python")?.1.split_once('/');
        let inside = match self.file.rsplit_once("-packages/").or_else(below_python) {
            Some((_, inside)) => inside,
            None => self.file.trim_start_matches("<frozen "),
        };
        inside.split(['/', '.', '>']).next().filter(|name| !name.is_empty() && !name.contains('<'))
    }

    pub fn to_frame(&self, is_innermost: bool) -> Frame {
        Frame {
            file: self.file.to_owned(),
            line: self.line,
            function: self.function.map(str::to_owned),
            is_innermost,
            ..Frame::default()
        }
    }
}

fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

/// `File "a.py", line 3, in f`, or inside a traceback rich's `a.py:3 in f`.
pub(super) fn python(text: &str, in_traceback: bool) -> Option<Place<'_>> {
    let (file, rest) = match text.strip_prefix("File \"") {
        Some(rest) => rest.split_once("\", line ")?,
        None if in_traceback => text
            .split_once(':')
            .filter(|(file, rest)| file.ends_with(".py") && rest.contains(" in "))?,
        None => return None,
    };
    let (line, rest) = leading_number(rest)?;
    let function = rest.trim_start_matches(',').strip_prefix(" in ");
    (rest.is_empty() || function.is_some_and(|name| !name.contains(": "))).then_some(Place {
        file,
        line,
        function,
    })
}

/// The file and function in the heading of one of IPython's frames: `File a.py:3, in f(x)`,
/// `Cell In[2], line 3`, or in older versions `a.py in f(x)`. Its line is the one under the arrow.
pub(super) fn ipython_heading(text: &str) -> Option<(&str, Option<&str>)> {
    let (place, call) = text.split_once(" in ").map_or((text, None), |(it, call)| (it, Some(call)));
    let file = match place.strip_prefix("File ") {
        Some(rest) => rest.rsplit_once(':').filter(|(_, line)| leading_number(line).is_some())?.0,
        None if place.starts_with("Cell In") || place.starts_with("Input In") => {
            place.split(',').next()?
        }
        None if place.starts_with("<ipython-input") => place,
        None if place.ends_with(".py") || place.ends_with(".pyx") => call.and(Some(place))?,
        None => return None,
    };
    Some((file, call.and_then(|call| call.split('(').next())))
}

/// The number and code of the marked line of a listing: IPython's `--> 3 f(x)` or rich's `❱ 3 f(x)`.
pub(super) fn marked_line(text: &str) -> Option<(u64, &str)> {
    let marked = text.trim_start_matches('-').strip_prefix(['>', '❱'])?;
    let (line, code) = leading_number(marked.trim_start())?;
    Some((line, code.trim_start_matches([' ', '│'])))
}

/// `a.py 3 f`, as the package pretty_errors writes a frame.
pub(super) fn pretty_errors(text: &str) -> Option<Place<'_>> {
    let (file, rest) = text.split_once(' ').filter(|(file, _)| file.ends_with(".py"))?;
    let (line, rest) = leading_number(rest)?;
    let function = rest.strip_prefix(' ').filter(|name| !name.contains(' '))?;
    Some(Place { file, line, function: Some(function) })
}

/// A place in the ways that other languages write it.
fn other(text: &str) -> Option<Place<'_>> {
    let last_word = |text| str::rsplit(text, [' ', '(', '\'']).next().unwrap_or_default();
    let place = |file, rest| Some(Place { file, line: leading_number(rest)?.0, function: None });
    let is_source = |file: &str| {
        file.rsplit_once('.')
            .is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&&*end.to_ascii_lowercase()))
    };

    if let Some((line, file)) =
        text.strip_prefix("At line ").and_then(|rest| rest.split_once(" of file "))
    {
        return place(file.split(' ').next()?, line);
    }
    if let Some((script, rest)) = text.split_once(": line ") {
        return place(last_word(script), rest);
    }
    // dash and zsh leave the word out. A path after the number may be a file that was sourced.
    if let Some((script, rest)) = text.split_once(':')
        && (script.ends_with("/slurm_script") || script.ends_with(".sh"))
        && rest.split(": ").nth(1).is_some_and(|subject| !subject.contains('/'))
        && let Some(found) = place(last_word(script), rest.trim_start())
    {
        return Some(found);
    }
    if let Some((before, rest)) =
        text.split_once(" line ").filter(|(before, _)| is_source(last_word(before)))
    {
        return place(last_word(before), rest);
    }
    let found = text.match_indices([':', '#']).find_map(|(at, _)| {
        Some(last_word(&text[..at]))
            .filter(|file| is_source(file))
            .and_then(|file| place(file, &text[at + 1..]))
    })?;
    let method =
        text.strip_prefix("at ").and_then(|rest| rest.split_once('(')).map(|(method, _)| method);
    Some(Place { function: method.and_then(|method| method.rsplit('/').next()), ..found })
}

/// The innermost of the user's frames around the message on line `at`, in languages whose stack
/// follows the message, innermost first.
pub fn user_frame_near(lines: &[Line], at: usize) -> Option<Frame> {
    let above = at.checked_sub(1).filter(|&above| {
        lines[above].text.starts_with("At line ") || lines[above].text.contains("panicked at")
    });
    let is_stack = |line: &&Line| super::signs::is_stack_line(line) || other(&line.text).is_some();
    // Julia gives a frame's function on one line, and its place on the next.
    let is_heading =
        |index| lines.get(at + index + 2).is_some_and(|it: &Line| it.text.starts_with("@ "));
    let below = lines[at + 1..]
        .iter()
        .take(STACK_LINES)
        .enumerate()
        .take_while(|(index, line)| *index < 4 || is_stack(line) || is_heading(*index));
    let below = below.map(|(_, line)| line).filter(|line| super::signs::is_stack_line(line));
    let places = above
        .map(|above| &lines[above])
        .into_iter()
        .chain([&lines[at]])
        .chain(below)
        .filter_map(|line| other(line.whole()));
    places
        .enumerate()
        .find(|(_, place)| place.is_users())
        .map(|(depth, place)| place.to_frame(depth == 0))
}
