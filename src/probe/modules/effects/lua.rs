//! The calls of a Lua modulefile, with the strings, variables and joins in their arguments.

use super::{Call, Values};

const DEEPEST: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Join,
    Sign(char),
}

pub(super) fn calls(text: &str, mut values: Values) -> Vec<Call> {
    let tokens = tokens(text);
    let (mut rest, mut calls) = (&tokens[..], Vec::new());
    loop {
        match rest {
            [Token::Name(name), Token::Sign('='), after @ ..]
                if after.first() != Some(&Token::Sign('=')) =>
            {
                rest = after;
                let value = expression(&mut rest, &values, 0);
                values.set(name, value);
            }
            [Token::Name(name), Token::Sign('(' | '{'), after @ ..] => {
                rest = after;
                let arguments = arguments(&mut rest, &values, 0);
                calls.push(Call { function: name.to_string(), arguments });
            }
            [_, after @ ..] => rest = after,
            [] => return calls,
        }
    }
}

/// Up to and including the closing bracket.
fn arguments(rest: &mut &[Token], values: &Values, depth: usize) -> Vec<Option<String>> {
    let mut arguments = Vec::new();
    while !matches!(rest.first(), None | Some(Token::Sign(')' | '}'))) {
        let is_option = rest.get(1) == Some(&Token::Sign('='));
        let mut value = expression(rest, values, depth + 1);
        let mut open = 0;
        while let Some(&token) = rest.first() {
            match token {
                Token::Sign(',' | ')' | '}') if open == 0 => break,
                Token::Sign('(' | '{') => open += 1,
                Token::Sign(')' | '}') => open -= 1,
                _ => {}
            }
            (value, *rest) = (None, &rest[1..]);
        }
        *rest = rest.strip_prefix(&[Token::Sign(',')]).unwrap_or(rest);
        arguments.extend((!is_option).then_some(value));
    }
    rest.split_off_first();
    arguments
}

fn expression(rest: &mut &[Token], values: &Values, depth: usize) -> Option<String> {
    let mut value = term(rest, values, depth);
    while let [operator @ (Token::Join | Token::Name("or")), after @ ..] = *rest {
        *rest = after;
        let next = term(rest, values, depth);
        value = match operator {
            Token::Join => value.zip(next).map(|(left, right)| left + &right),
            _ => value.or(next),
        };
    }
    value
}

fn term(rest: &mut &[Token], values: &Values, depth: usize) -> Option<String> {
    match *rest {
        _ if depth > DEEPEST => None,
        [Token::Text(text), after @ ..] => {
            *rest = after;
            Some(text.to_string())
        }
        [Token::Name(function), Token::Sign('('), after @ ..] => {
            *rest = after;
            let arguments: Option<Vec<_>> = arguments(rest, values, depth).into_iter().collect();
            let (name, version) = values.module.rsplit_once('/').unzip();
            match *function {
                "pathJoin" => Some(arguments?.join("/")),
                "os.getenv" => (values.of_job)(arguments?.first()?),
                "myModuleFullName" => Some(values.module.to_owned()),
                "myModuleName" => name.map(str::to_owned),
                "myModuleVersion" => version.map(str::to_owned),
                _ => None,
            }
        }
        [Token::Name(name), after @ ..] => {
            *rest = after;
            values.own.get(*name).cloned()
        }
        _ => None,
    }
}

fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_.:".contains(c);
    while let Some(first) = text.chars().next() {
        let after = &text[first.len_utf8()..];
        let (token, rest) = if first.is_whitespace() {
            (None, text.trim_start())
        } else if let Some(comment) = text.strip_prefix("--") {
            let end = long_string(comment).or_else(|| comment.split_once('\n'));
            (None, end.unwrap_or_default().1)
        } else if let Some((inside, rest)) = long_string(text) {
            (Some(Token::Text(inside)), rest)
        } else if first == '"' || first == '\'' {
            let mut is_escaped = false;
            let ends = |c| {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && c == '\\';
                !was_escaped && c == first
            };
            let (inside, rest) = after.split_once(ends).unwrap_or_default();
            (Some(Token::Text(inside)), rest)
        } else if let Some(rest) = text.strip_prefix("..") {
            (Some(Token::Join), rest)
        } else if is_name(first) {
            let word = text.split(|c| !is_name(c)).next().unwrap_or(text);
            let (name, rest) = text.split_at(word.find("..").unwrap_or(word.len()));
            (Some(Token::Name(name)), rest)
        } else {
            (Some(Token::Sign(first)), after)
        };
        tokens.extend(token);
        text = rest;
    }
    tokens
}

/// What stands in `[==[ … ]==]` at the start of `text`, and what follows it.
fn long_string(text: &str) -> Option<(&str, &str)> {
    let after = text.strip_prefix('[')?;
    let inside = after.trim_start_matches('=').strip_prefix('[')?;
    let level = &after[..after.len() - inside.len() - 1];
    Some(inside.split_once(&format!("]{level}]")).unwrap_or_default())
}
