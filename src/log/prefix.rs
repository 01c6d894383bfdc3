//! What launchers, loggers and mail programs put before a program's own line.

const MAX_PREFIXES: usize = 8;
const MAX_TAG_BYTES: usize = 64;
pub(super) const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const LEVELS: [&str; 6] = ["ERROR", "CRITICAL", "WARNING", "WARN", "INFO", "DEBUG"];

/// The message, still indented, and the rank that printed it.
pub(super) fn strip(line: &str) -> (&str, Option<u32>) {
    let (mut message, mut rank) = (line, None);
    let mut after_time = false;
    for _ in 0..MAX_PREFIXES {
        let text = message.trim_start_matches(' ');
        let ranked = label(text).or_else(|| tag(text));
        let timed = || time(text).or_else(|| level_and_time(text)).or_else(|| glog(text));
        let rest = if let Some((rest, number)) = ranked {
            rank = rank.or(number);
            rest
        } else if let Some(rest) = timed() {
            after_time = true;
            rest
        } else if let Some(rest) = message
            .strip_prefix('>')
            .or_else(|| host(text))
            .or_else(|| level(text).filter(|_| after_time))
        {
            rest
        } else {
            break;
        };
        message = rest.strip_prefix(' ').unwrap_or(rest);
    }
    (message, rank)
}

fn split_while(text: &str, wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !wanted(byte)).unwrap_or(text.len()))
}

fn after_colon(text: &str) -> Option<&str> {
    text.strip_prefix(':').filter(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// `12: `, from `srun --label`.
fn label(text: &str) -> Option<(&str, Option<u32>)> {
    let (digits, rest) = split_while(text, |byte| byte.is_ascii_digit());
    Some((after_colon(rest)?, Some(digits.parse().ok()?)))
}

/// `[rank3]:`, `[1,3]<stderr>:`, `[gpu07:4242]`, `[2026-03-02 10:00:12]` or `(Worker pid=42)`.
fn tag(text: &str) -> Option<(&str, Option<u32>)> {
    let close = match text.bytes().next()? {
        b'[' => b']',
        b'(' => b')',
        _ => return None,
    };
    let end = text.bytes().take(MAX_TAG_BYTES).position(|byte| byte == close)?;
    let (inside, rest) = (&text[1..end], &text[end + 1..]);
    if !inside.contains(|c: char| c.is_ascii_digit())
        || inside.starts_with('[')
        || (close == b')' && !inside.contains("pid="))
    {
        return None;
    }
    let stream = ["<stderr>", "<stdout>"].iter().find_map(|stream| rest.strip_prefix(stream));
    let rank = match stream {
        Some(_) => inside.rsplit(',').next(),
        None => ["rank", "Rank", "default"].iter().find_map(|word| inside.strip_prefix(word)),
    };
    let rest = stream.unwrap_or(rest);
    Some((rest.strip_prefix(':').unwrap_or(rest), rank.and_then(|rank| rank.trim().parse().ok())))
}

/// A clock time with any date before it and any separator after it.
fn time(text: &str) -> Option<&str> {
    let is_stamp = |byte: u8| byte.is_ascii_digit() || b"-/:.,TZ+_".contains(&byte);
    let dated =
        MONTHS.iter().find_map(|month| text.strip_prefix(month)).map_or(text, str::trim_start);
    if !dated.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (mut stamp, mut rest) = split_while(dated, is_stamp);
    if !stamp.contains(':') {
        (stamp, rest) = split_while(rest.strip_prefix(' ')?, is_stamp);
    }
    let is_clock = stamp.matches(':').count() >= 2 && (rest.is_empty() || rest.starts_with(' '));
    is_clock.then(|| without_separator(rest))
}

fn without_separator(text: &str) -> &str {
    [" - ", " | "]
        .iter()
        .find(|separator| text.starts_with(*separator))
        .map_or(text, |_| &text[2..])
}

fn level(text: &str) -> Option<&str> {
    let rest = LEVELS.iter().find_map(|level| text.strip_prefix(level))?;
    rest.starts_with(' ').then(|| without_separator(rest))
}

/// `ERROR 03-02 10:00:12`
fn level_and_time(text: &str) -> Option<&str> {
    time(level(text)?.trim_start())
}

/// `E0302 10:00:12.123 4242 api.py:869]`
fn glog(text: &str) -> Option<&str> {
    let rest = time(text.strip_prefix(['I', 'W', 'E', 'F'])?)?;
    let (place, message) = rest.split_once(']')?;
    (place.contains(':') && place.split_whitespace().count() <= 2).then_some(message)
}

/// `gpu07: `, from pdsh and the like.
fn host(text: &str) -> Option<&str> {
    let (name, rest) = split_while(text, |byte| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte)
    });
    let is_numbered = name.split('.').next()?.contains(|c: char| c.is_ascii_digit());
    after_colon(rest).filter(|_| is_numbered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_are_removed_and_ranks_kept() {
        for (line, rank) in [
            (" 3: [rank3]:   boom", Some(3)),
            ("[1,7]<stderr>:  boom", Some(7)),
            ("> > gpu07:   boom", None),
            ("2026-03-02 10:00:12,123 - ERROR -   boom", None),
            ("2026-03-02T10:00:12Z   boom", None),
            ("(Engine pid=4) ERROR 03-02 10:00:12 [core.py:7]   boom", None),
            ("E0302 10:00:12.1 42 api.py:869]   boom", None),
        ] {
            let (message, found) = strip(line);
            assert_eq!((message.trim_start(), found), ("boom", rank), "{line}");
            assert!(message.starts_with(' '), "{line}");
        }
    }

    #[test]
    fn messages_are_left_alone() {
        for line in
            ["bash: x: not found", "ERROR: no", "12 steps", "[main] done", "(see 3)", "[[4,0],1] x"]
        {
            assert_eq!(strip(line), (line, None));
        }
    }
}
