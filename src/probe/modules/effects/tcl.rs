//! The commands of a Tcl modulefile, with the variables in their words filled in.

use super::{Call, Values};

const DEEPEST: usize = 30;

pub(super) fn calls(text: &str, mut values: Values) -> Vec<Call> {
    let mut calls = Vec::new();
    read(&text.replace("\\\n", " "), &mut values, &mut calls, 0);
    calls
}

fn read(mut text: &str, values: &mut Values, calls: &mut Vec<Call>, depth: usize) {
    while !text.is_empty() && depth < DEEPEST {
        let words = next_command(&mut text);
        let (function, lead, rest) = match words[..] {
            ["set", name, word] => {
                values.set(name, value(word, values, depth));
                continue;
            }
            ["if" | "foreach" | "switch" | "catch", ref rest @ ..] => {
                let bodies = rest.iter().filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
                bodies.for_each(|body| read(body, values, calls, depth + 1));
                continue;
            }
            ["module", "use", ref rest @ ..] => ("prepend_path", Some("MODULEPATH"), rest),
            ["module", "load" | "add", ref rest @ ..] => ("load", None, rest),
            [function, ref rest @ ..] => (function, None, rest),
            [] => continue,
        };
        let is_delimiter = |at: usize| at > 0 && matches!(rest[at - 1], "-d" | "--delim");
        let plain = (0..rest.len()).filter(|&at| !rest[at].starts_with('-') && !is_delimiter(at));
        let arguments = lead.into_iter().chain(plain.map(|at| rest[at]));
        let arguments = arguments.map(|word| value(word, values, depth)).collect();
        calls.push(Call { function: function.replace('-', "_"), arguments });
    }
}

/// Takes the words of one command off `text`, with their quotes and braces.
fn next_command<'a>(text: &mut &'a str) -> Vec<&'a str> {
    let mut words = Vec::new();
    loop {
        *text = text.trim_start_matches([' ', '\t', '\r']);
        if words.is_empty() && text.starts_with('#') {
            *text = text.split_once('\n').unwrap_or_default().1;
            return words;
        }
        if text.is_empty() || text.starts_with(['\n', ';']) {
            *text = text.get(1..).unwrap_or_default();
            return words;
        }
        let (word, rest) = text.split_at(word_length(text));
        words.push(word);
        *text = rest;
    }
}

fn word_length(text: &str) -> usize {
    let (open, close) = if text.starts_with('{') { ('{', '}') } else { ('[', ']') };
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let ends = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            _ if c == open => depth += 1,
            _ if c == close => depth -= 1,
            '"' if depth == 0 => is_quoted = !is_quoted,
            _ => return depth <= 0 && !is_quoted && " \t\r\n;".contains(c),
        }
        false
    };
    text.find(ends).unwrap_or(text.len())
}

fn value(word: &str, values: &Values, depth: usize) -> Option<String> {
    if let Some(literal) = word.strip_prefix('{') {
        return literal.strip_suffix('}').map(str::to_owned);
    }
    let (mut rest, mut filled) = (word.trim_matches('"'), String::new());
    while let Some(at) = rest.find(['$', '[']) {
        let (part, after) = match rest[at..].strip_prefix('$') {
            Some(name) => variable(name, values)?,
            None => {
                let (command, after) = rest[at + 1..].rsplit_once(']')?;
                (result_of(command, values, depth + 1)?, after)
            }
        };
        filled.extend([&rest[..at], &part]);
        rest = after;
    }
    Some(filled + rest)
}

/// The value of the variable that `text` starts with, and the text after its name.
fn variable<'a>(text: &'a str, values: &Values) -> Option<(String, &'a str)> {
    let text = text.trim_start_matches(':');
    if let Some((name, after)) = text.strip_prefix("env(").and_then(|it| it.split_once(')')) {
        return Some(((values.of_job)(name)?, after));
    }
    let length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let braced = text.strip_prefix('{').and_then(|it| it.split_once('}'));
    let (name, after) = braced.unwrap_or(text.split_at(length));
    Some((values.own.get(name)?.clone(), after))
}

fn result_of(mut command: &str, values: &Values, depth: usize) -> Option<String> {
    let value = |word: &str| value(word, values, depth);
    match next_command(&mut command)[..] {
        _ if depth > DEEPEST => None,
        ["module-info", "name"] => Some(values.module.to_owned()),
        ["file", "tail", path] => Some(value(path)?.rsplit('/').next()?.to_owned()),
        ["file", "dirname", path] => Some(value(path)?.rsplit_once('/')?.0.to_owned()),
        ["file", "join", ref parts @ ..] => {
            Some(parts.iter().map(|it| value(it)).collect::<Option<Vec<_>>>()?.join("/"))
        }
        _ => None,
    }
}
