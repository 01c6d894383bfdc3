//! The branch and the function that hold a line of code, as far as indentation shows, in any language.

use std::ops::Range;

use super::conventions::CONVENTIONS;
use super::source::statement;

pub(super) struct Branch {
    /// The lines of the test, or of the handler's head.
    pub head: Range<usize>,
    pub entered: Entered,
}

pub(super) enum Entered {
    If { test: String, outcome: bool },
    OnException,
}

impl Branch {
    /// The innermost one that holds line `at`, and does more than pick the rank that speaks.
    pub fn around(lines: &[&str], at: usize) -> Option<Branch> {
        for line in outward(lines, at) {
            let (head, outcome) = match keyword(lines[line]) {
                "if" | "elif" | "elseif" | "elsif" => (line, true),
                "else" if lines[line].split([' ', '(']).any(|it| it == "if") => (line, true),
                "else" => (above(lines, line, |own| own <= indent(lines[line]))?, false),
                _ if CONVENTIONS.code.handler.is_in(lines[line]) => {
                    return Some(Branch { head: line..line + 1, entered: Entered::OnException });
                }
                // The line itself, or the start of its statement.
                _ if line == at || statement(lines, line).contains(&at) => continue,
                _ => return None,
            };
            let head = statement(lines, head);
            let test = test_in(&lines[head.clone()])?;
            if !CONVENTIONS.code.picks_rank.is_in(&test) {
                return Some(Branch { head, entered: Entered::If { test, outcome } });
            }
        }
        None
    }

    pub fn holds(&self, lines: &[&str], at: usize) -> bool {
        outward(lines, at).skip(1).any(|it| it == self.head.start)
    }
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub line: usize,
}

impl Function<'_> {
    pub fn takes(&self, parameter: &str, lines: &[&str]) -> bool {
        let head = lines[statement(lines, self.line)].iter();
        head.flat_map(|it| it.split(|c: char| !is_in_name(c))).any(|it| it == parameter)
    }
}

/// The innermost function that holds line `at`.
pub(super) fn function_around<'a>(lines: &[&'a str], at: usize) -> Option<Function<'a>> {
    let line = outward(lines, at).skip(1).find(|&it| CONVENTIONS.code.function.is_in(lines[it]))?;
    let mut words = lines[line].split(|c: char| !is_in_name(c) && c != '.');
    Some(Function { name: words.find(|it| !["", "def", "async"].contains(it))?, line })
}

/// Line `at` and those that run straight after it, up to the next test or the end of their branch.
pub(super) fn rest_of_block<'a>(lines: &'a [&str], at: usize) -> impl Iterator<Item = &'a str> {
    let head = Branch::around(lines, at).map(|it| indent(lines[it.head.start]));
    let code = lines[at + 1..].iter().copied().filter(|it| !CONVENTIONS.code.is_filler(it.trim()));
    let is_inside = move |line: &&str| {
        head.is_some_and(|head| indent(line) > head) && !["if", "else"].contains(&keyword(line))
    };
    std::iter::once(lines[at]).chain(code.take_while(is_inside))
}

/// The head of the class or function at the top level that holds line `at`.
pub(super) fn outermost(lines: &[&str], at: usize) -> Option<usize> {
    outward(lines, at).last()
}

/// Line `at`, and the head of each block around it.
fn outward(lines: &[&str], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(at), |&it| above(lines, it, |own| own < indent(lines[it])))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn indent(line: &str) -> usize {
    let blank = line.chars().take_while(|c| c.is_whitespace());
    blank.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The nearest line of code above `at` whose indentation `fits`.
fn above(lines: &[&str], at: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
    lines[..at].iter().rposition(|it| fits(indent(it)) && !CONVENTIONS.code.is_filler(it.trim()))
}

fn keyword(line: &str) -> &str {
    let code = line.trim_start_matches([' ', '\t', '}']);
    code.split(|c: char| !is_in_name(c)).next().unwrap_or_default()
}

/// What follows `if`, without the brackets and words that only its language asks for.
fn test_in(head: &[&str]) -> Option<String> {
    let head = head.iter().map(|it| it.trim()).collect::<Vec<_>>().join(" ");
    (keyword(&head).ends_with("if") || keyword(&head) == "else").then_some(())?;
    let test = head.split_once("if")?.1.trim();
    let mut depth = 0;
    let closed = test.char_indices().find(|&(_, c)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    let rest = closed.map_or("", |(at, c)| test[at + c.len_utf8()..].trim_start());
    let goes_on = ["and ", "or ", "&", "|", "=", "!", "<", ">", "%", "is ", "in ", "not "];
    let test = match closed {
        Some((end, ')')) if !goes_on.iter().any(|it| rest.starts_with(it)) => &test[1..end],
        _ => test
            .split(" #")
            .next()?
            .trim_end()
            .trim_end_matches("then")
            .trim_end_matches([' ', ';', ':', '{']),
    };
    Some(test.trim().to_owned()).filter(|it| !it.is_empty())
}
