//! Python's tracebacks, whose message stands at the end of a stack of any depth.

use std::collections::HashMap;

use super::Line;
use super::frames::{self, Place};
use crate::facts::Frame;

pub(super) const HEADER: &str = "Traceback (most recent call last)";
/// Other output that may come between two lines of one traceback.
const MAX_INTERRUPTIONS: usize = 12;
/// Functions at the bottom of a stack that nothing caught.
const ENTRY_POINTS: [&str; 5] =
    ["<module>", "_run_module_as_main", "_bootstrap", "<cell", "<unknown>"];

/// Functions at the bottom of a stack that tidy up after the program has ended.
const FINALISERS: [&str; 2] = ["_exitfunc", "_run_finalizers"];

/// What Python prints above a traceback that does not change its exit status.
const IGNORING: [&str; 3] = ["Exception ignored", "--- Logging error", "Error in atexit"];

#[derive(Debug, Clone, Default)]
pub struct Traceback {
    /// Indexes into [`super::Digest::lines`].
    pub start: usize,
    pub exception: usize,
    pub depth: usize,
    /// How it follows from the traceback whose exception is on the given line.
    pub follows: Option<(usize, Link)>,
    /// It starts in the middle of a program, which therefore caught it.
    pub was_caught: bool,
    /// Nothing caught it, or another exception of its chain.
    pub was_fatal: bool,
    /// It does not change the exit status.
    pub was_ignored: bool,
    pub is_raised_on_purpose: bool,
    pub user_frame: Option<Frame>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    DirectCause,
    WhileHandling,
    /// The earlier exception's message quotes this traceback, from a worker.
    Quoted,
}

/// One rank's progress through a traceback.
#[derive(Default)]
struct Reader {
    open: Option<Traceback>,
    frame_indent: u8,
    lines_since_frame: usize,
    last_exception: Option<usize>,
    link: Option<Link>,
    ignores_next: bool,
}

/// Also marks the lines of each stack. Sorted by the exception's line.
pub(super) fn find(lines: &mut [Line]) -> Vec<Traceback> {
    let mut readers: HashMap<Option<u32>, Reader> = HashMap::new();
    let read =
        |(at, line): (usize, &mut Line)| readers.entry(line.rank).or_default().read(at, line);
    let mut found: Vec<Traceback> = lines.iter_mut().enumerate().filter_map(read).collect();
    found.iter_mut().for_each(|it| it.was_fatal = !it.was_caught);
    // Forwards for a worker's traceback that an exception quotes, backwards for a cause.
    for later in (0..found.len()).chain((0..found.len()).rev()) {
        let line = found[later].follows.map(|(line, _)| line);
        if let Some(Ok(earlier)) =
            line.map(|line| found.binary_search_by_key(&line, |it| it.exception))
        {
            let was_fatal = found[earlier].was_fatal || found[later].was_fatal;
            (found[earlier].was_fatal, found[later].was_fatal) = (was_fatal, was_fatal);
        }
    }
    found
}

impl Reader {
    fn read(&mut self, at: usize, line: &mut Line) -> Option<Traceback> {
        let text = &*line.text;
        if text.contains(HEADER) {
            // Other text before it may be a message in its own right.
            line.in_stack = text.len() <= HEADER.len() + 1
                || !text.starts_with(char::is_alphanumeric) && !text.contains(": ");
            let is_labelled = text.split(' ').nth(1) == Some("Traceback") && !text.contains(": ");
            if is_labelled && self.last_exception.is_some_and(|last| at - last <= 2) {
                self.link = Some(Link::Quoted);
            }
            self.begin(at);
        } else if let Some(place) = frames::python(text, self.open.is_some()) {
            self.enter(at, &place);
            (self.frame_indent, line.in_stack) = (line.indent, true);
        } else if self.open.is_some() {
            return self.read_inside(at, line);
        } else if let Some(link) = link(text) {
            (self.link, line.in_stack) = (Some(link), true);
        } else {
            self.ignores_next = IGNORING.iter().any(|words| text.starts_with(words));
        }
        None
    }

    fn begin(&mut self, at: usize) {
        let follows = self.last_exception.zip(self.link.take());
        let was_ignored = std::mem::take(&mut self.ignores_next);
        self.open = Some(Traceback { start: at, follows, was_ignored, ..Traceback::default() });
        self.lines_since_frame = 1;
    }

    fn enter(&mut self, at: usize, place: &Place) {
        let has_header = self.open.is_some();
        let open = self.open.get_or_insert(Traceback { start: at, ..Traceback::default() });
        if open.depth == 0 && has_header {
            open.was_ignored |= place.function.is_some_and(|name| FINALISERS.contains(&name));
            let is_entry = |name: &str| ENTRY_POINTS.iter().any(|entry| name.starts_with(entry));
            open.was_caught = place.function.is_some_and(|name| !is_entry(name))
                || place.function == Some("<module>") && place.is_imported();
        }
        open.depth += 1;
        match (place.is_users(), &mut open.user_frame) {
            (true, frame) => *frame = Some(place.to_frame(true)),
            (false, Some(frame)) => frame.is_innermost = false,
            (false, None) => {}
        }
        self.lines_since_frame = 0;
    }

    fn read_inside(&mut self, at: usize, line: &mut Line) -> Option<Traceback> {
        let open = self.open.as_mut()?;
        let text = &*line.text;
        let is_indented = open.depth > 0 && line.indent > self.frame_indent;
        let follows_frame = self.lines_since_frame == 0;
        self.lines_since_frame += 1;
        let is_exception = exception_class(text).is_some_and(|class| {
            let is_plainly_one =
                ["Error", "Exception", "Interrupt"].iter().any(|end| class.ends_with(end));
            is_plainly_one
                || (!is_indented
                    && self.lines_since_frame <= 3
                    && open.depth > 0
                    && may_be_class(class))
        });
        if is_exception && !(is_indented && follows_frame) {
            self.last_exception = Some(at);
            return self.open.take().map(|open| Traceback { exception: at, ..open });
        }
        if follows_frame {
            open.is_raised_on_purpose = text.starts_with("raise ");
            if let Some(frame) =
                open.user_frame.as_mut().filter(|frame| frame.is_innermost && is_indented)
            {
                frame.code = Some(text.to_owned());
            }
        }
        line.in_stack =
            line.boxed || (is_indented && self.lines_since_frame <= 4 && self.frame_indent > 0);
        if line.boxed {
            self.lines_since_frame = 1;
        } else if self.lines_since_frame > MAX_INTERRUPTIONS {
            self.open = None;
        }
        None
    }
}

/// How the line between two tracebacks joins them.
pub(super) fn link(text: &str) -> Option<Link> {
    if text.starts_with("During handling of the above exception") {
        Some(Link::WhileHandling)
    } else {
        text.starts_with("The above exception was the direct cause").then_some(Link::DirectCause)
    }
}

/// The dotted name that `text` is, or has before its colon.
fn exception_class(text: &str) -> Option<&str> {
    let class = text.split_once(':').map_or(text, |(class, _)| class);
    let is_name = class.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && class.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._<>".contains(&byte));
    is_name.then_some(class)
}

/// A name in camel case or with a module, as opposed to a log level or a program.
fn may_be_class(name: &str) -> bool {
    let is_camel = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.contains(|c: char| c.is_ascii_lowercase());
    (is_camel || name.contains('.') || name == "error") && !name.ends_with("Warning")
}
