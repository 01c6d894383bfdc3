//! `slurmdoc` with no arguments: questions, job ids, paths and pasted logs at one prompt.

mod completion;
mod history;
mod input;
mod keys;
mod request;
mod terminal;

use anyhow::{Result, bail};
use slurmdoc_index::{Entry, Kind};

use crate::browse;
use crate::cli::{self, Global, Output};
use crate::explain;
use crate::render::{BOLD, CODE, DIM, entries, printable, prose};
use crate::report::Verdict;
use crate::site::Site;
use input::{Input, Reader};
use request::{COMMANDS, Request};

const RESULTS: usize = 6;
const MAX_SCREENS: usize = 50;
/// A pager breaks the conversation, so a little scrolling is the lesser evil.
const UNPAGED_SCREENS: usize = 2;
/// Longer than this, a line is no question that anyone typed.
const MAX_HISTORY_BYTES: usize = 200;

/// One answer, kept for `back`.
#[derive(Default)]
struct Screen {
    text: String,
    /// What its numbers open.
    choices: Vec<Request>,
    /// The entries that it is about, the main one first.
    subjects: Vec<String>,
}

struct Session<'a> {
    global: &'a Global,
    site: &'a Site,
    screens: Vec<Screen>,
}

pub fn run(global: &Global, site: &Site) -> Result<()> {
    let mut reader = Reader::new(&site.catalog, Output::new(global).is_coloured())?;
    let mut session = Session { global, site, screens: Vec::new() };
    Output::new(global).print(&format!(
        "Ask a question, such as {CODE}why is my job stuck{CODE:#}, and open a result by its number.\n\
         To learn why a job failed, type its id or its log's path, or paste the log.\n\
         {CODE}help{CODE:#} lists the commands, Tab completes them, and {CODE}quit{CODE:#} or Ctrl-D leaves.\n"
    ))?;
    loop {
        let request = match reader.read()? {
            Input::End => return Ok(()),
            Input::Paste(text) => Request::Log(text),
            Input::Line { text, was_pasted } => {
                let request = session.understand(&text);
                let is_private = match request {
                    Request::Search(_) => was_pasted || session.looks_like_a_log(&text),
                    Request::Log(_) | Request::Open(_) | Request::Nothing | Request::Quit => true,
                    _ => false,
                };
                if !is_private && text.len() <= MAX_HISTORY_BYTES {
                    reader.remember(&text);
                }
                request
            }
        };
        if request == Request::Quit {
            return Ok(());
        }
        // Made anew each time, as the window may have been resized.
        let mut output = Output::new(global);
        if let Err(error) = session.answer(request, &mut output) {
            output.error(&error);
        }
    }
}

impl Session<'_> {
    /// The numbers in force are those of the latest list.
    fn choices(&self) -> &[Request] {
        let listing = self.screens.iter().rev().find(|screen| !screen.choices.is_empty());
        listing.map_or(&[], |screen| &screen.choices)
    }

    fn understand(&self, line: &str) -> Request {
        match Request::parse(line, self.choices().len()) {
            Request::Search(text) if self.is_known_message(&text) => Request::Log(text),
            request => request,
        }
    }

    /// A few words such as "permission denied" are better served by a list than by one vague entry.
    fn is_known_message(&self, line: &str) -> bool {
        let report = explain::text(self.site, "", line);
        let mut findings = report.cause.iter().chain(&report.notes);
        findings.any(|finding| {
            finding.id.is_some() && (line.contains(':') || finding.kind != Kind::Generic)
        })
    }

    fn looks_like_a_log(&self, line: &str) -> bool {
        let verdict = || explain::text(self.site, "", line).verdict;
        line.contains(": ") && verdict() != Verdict::Clean
    }

    fn answer(&mut self, request: Request, output: &mut Output) -> Result<()> {
        let screen = match request {
            Request::Nothing | Request::Quit => return Ok(()),
            Request::Help => return output.print(&help(output.layout.width)),
            Request::Incomplete(usage) => bail!("{usage}"),
            Request::Open(at) => return self.answer(self.choices()[at].clone(), output),
            Request::Back => {
                let [.., previous, _] = &self.screens[..] else {
                    bail!("there is nothing to go back to; ask a question, or type `topics`");
                };
                output.page(&previous.text, UNPAGED_SCREENS)?;
                self.screens.pop();
                return Ok(());
            }
            Request::Log(text) => self.execute(&["explain".into(), "--".into(), text + "\n"])?,
            Request::Command(words) => self.execute(&words)?,
            Request::Search(question) => shown(self.search(&question, output), output)?,
            Request::Show(name) => shown(self.show(&name, output)?, output)?,
            Request::Topics => shown(self.topics(output), output)?,
            Request::Related(name) => shown(self.related(name.as_deref(), output)?, output)?,
            Request::List(topic) => {
                let found = browse::list(topic.as_deref(), &self.site.catalog)?;
                shown(listing(&found, output), output)?
            }
        };
        self.screens.drain(..self.screens.len().saturating_sub(MAX_SCREENS));
        self.screens.extend((!screen.text.is_empty()).then_some(screen));
        Ok(())
    }

    fn execute(&self, words: &[String]) -> Result<Screen> {
        let transcript = cli::execute(words, self.global, self.site)?;
        Ok(Screen { text: transcript.text, subjects: transcript.entries, choices: Vec::new() })
    }

    fn search(&self, question: &str, output: &Output) -> Screen {
        let answers = self.site.catalog.answers(question, RESULTS);
        let filled: Vec<_> =
            answers.entries.iter().map(|entry| browse::filled_in(entry, self.site)).collect();
        numbered(entries::results(&answers, &filled, output.layout), &answers.entries)
    }

    fn show(&self, name: &str, output: &Output) -> Result<Screen> {
        let entry = browse::entry(name, &self.site.catalog)?;
        let page = entries::page(entry, &browse::filled_in(entry, self.site), output.layout);
        let text = format!("{page}\n{DIM}Next: related, back, or another question.{DIM:#}\n");
        Ok(Screen { text, subjects: vec![entry.id.clone()], choices: Vec::new() })
    }

    fn topics(&self, output: &Output) -> Screen {
        let topics = browse::topics(&self.site.catalog);
        let text = entries::topics(&topics, output.layout.width)
            + &format!("{DIM}Type a number to list that topic.{DIM:#}\n");
        let choices = topics.iter().map(|(name, _)| Request::List(Some((*name).to_owned())));
        Screen { text, choices: choices.collect(), subjects: Vec::new() }
    }

    /// For a report, its other findings come first.
    fn related(&self, name: Option<&str>, output: &Output) -> Result<Screen> {
        let catalog = &self.site.catalog;
        let latest = self.screens.iter().rev().find(|screen| !screen.subjects.is_empty());
        let mut found: Vec<&Entry> = match (name, latest) {
            (Some(name), _) => vec![browse::entry(name, catalog)?],
            (_, Some(screen)) => screen.subjects.iter().filter_map(|id| catalog.get(id)).collect(),
            _ => Vec::new(),
        };
        if found.is_empty() {
            bail!("open an entry or explain a log first, or type `related ID`");
        }
        for entry in browse::related(found.remove(0), catalog, RESULTS) {
            if found.iter().all(|other| other.id != entry.id) {
                found.push(entry);
            }
        }
        if found.is_empty() {
            bail!("no entry is related to that one; try a question");
        }
        Ok(listing(&found, output))
    }
}

fn shown(screen: Screen, output: &mut Output) -> Result<Screen> {
    output.page(&screen.text, UNPAGED_SCREENS).map(|()| screen)
}

fn listing(found: &[&Entry], output: &Output) -> Screen {
    numbered(entries::list(found, true, Some(output.layout.width)), found)
}

fn numbered(mut text: String, found: &[&Entry]) -> Screen {
    if !found.is_empty() {
        text += &format!("{DIM}Type a number to read one.{DIM:#}\n");
    }
    let choices = found.iter().map(|entry| Request::Show(entry.id.clone())).collect();
    Screen { text, choices, subjects: Vec::new() }
}

fn help(width: usize) -> String {
    const INPUTS: [(&str, &str); 4] = [
        ("a question", "search the guides and the errors"),
        ("a number", "open that line of the last list"),
        ("a job id or a path", "explain that job or log"),
        ("a pasted log", "explain it, however long it is"),
    ];
    let commands = COMMANDS.iter().map(|own| (format!("{} {}", own.name, own.takes), own.does));
    let rows = INPUTS.iter().map(|&(input, does)| (input.to_owned(), does)).chain(commands);
    let rows = rows.map(|(typed, does)| {
        format!("  {BOLD}{typed:20}{BOLD:#}{}\n", prose::clip(&printable(does), width - 22))
    });
    rows.collect::<String>()
        + "Tab completes, Up recalls, Ctrl-C clears the line and Ctrl-D leaves.\n"
}
