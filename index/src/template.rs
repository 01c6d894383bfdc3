//! An entry's conditions and templates.

mod embedding;
mod expression;
mod growth;
mod guards;
mod quoting;
mod scope;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use minijinja::value::{Kwargs, Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, filters};
use regex::bytes::{Regex, RegexBuilder};

pub use expression::Expression;
pub use quoting::{Filled, Language, escape_markdown, fenced, shell_quote};
pub use scope::Scope;

use crate::{Entry, Problem, units};

/// The names that every entry may use beside its captures.
pub const FACT_NAMES: &[&str] =
    &["job", "script", "request", "partition", "site", "frame", "script_line", "log", "gpu"];
/// Stands in a dotted name for the items of a list.
pub const ANY_ITEM: &str = "0";
/// What stands before the id of a snippet.
pub(crate) const INCLUDE: &str = "{% include \"";
pub const FUNCTION_NAMES: &[&str] = &["range", "dict", "namespace"];
/// Stops a template that would run away; real ones use a few hundred.
const FUEL: u64 = 100_000;
const MAX_OUTPUT_BYTES: usize = 1 << 18;
/// Stands for the `#` of `{#`, which is shell text here and not a comment.
const HASH: &str = "\u{e000}";

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_debug(false);
    env.set_fuel(Some(FUEL));
    growth::restrict(&mut env);
    env.set_trim_blocks(false);
    env.set_undefined_behavior(UndefinedBehavior::Chainable);
    env.set_auto_escape_callback(|_| AutoEscape::None);
    env.set_formatter(|out, _, value| {
        let text = value.to_string();
        let written = match value.kind() {
            ValueKind::Undefined | ValueKind::None => out.write_str(&quoting::blank("<unknown>")),
            _ if scope::is_unknown(value) => out.write_str(&quoting::blank(&text)),
            _ if value.is_safe() => out.write_str(&text),
            _ => out.write_str(&quoting::mark(&text)),
        };
        written.map_err(Error::from)
    });
    for (name, format) in [
        ("size", units::format_size as fn(u64) -> String),
        ("rounded_size", units::format_rounded_size),
        ("walltime", units::format_walltime),
        ("duration", units::format_duration),
    ] {
        env.add_filter(name, move |value: Value| match f64::try_from(value.clone()) {
            Ok(number) => Value::from(format(number.ceil() as u64)),
            Err(_) => value,
        });
    }
    env.add_filter("mib", |size: Value| {
        units::parse_printed_size(&size.to_string()).map_or(Value::UNDEFINED, Value::from)
    });
    env.add_filter("first_match", first_match);
    env.add_filter("basename", |path: Value| {
        scope::map_text(path, |path| path.rsplit('/').find(|it| !it.is_empty()).unwrap_or(path))
    });
    env.add_filter("dirname", |path: Value| {
        scope::map_text(path, |path| path.rsplit_once('/').map_or(".", |split| split.0))
    });
    env.add_filter("home", from_home);
    env.add_filter("words", |list: Value| match list.try_iter() {
        Ok(words) if !scope::is_unknown(&list) => {
            let marked = words.map(from_home).map(|word| match word.is_safe() {
                true => word.to_string(),
                false => quoting::mark(&word.to_string()),
            });
            Value::from_safe_string(marked.collect::<Vec<_>>().join(" "))
        }
        _ => list,
    });
    for name in ["default", "d"] {
        env.add_filter(name, |value: Value, other: Value, if_false: Option<bool>| {
            if scope::is_unknown(&value) || (if_false == Some(true) && !value.is_true()) {
                other
            } else {
                value
            }
        });
    }
    env.add_filter("items", |map: &Value| filters::items(&scope::pairs(map)));
    env.add_filter("dictsort", |map: &Value, options: Kwargs| {
        filters::dictsort(&scope::pairs(map), options)
    });
    env.add_test("mapping", |value: &Value| scope::plain(value).kind() == ValueKind::Map);
    env.add_test("defined", |value: Value| !scope::is_unknown(&value));
    env.add_test("undefined", |value: Value| scope::is_unknown(&value));
    env.add_test("none", |value: Value| scope::is_unknown(&value));
    env.add_test("matching", is_matching);
    env
});

/// Quoted whole, `~/x` would name a folder called `~`.
fn from_home(path: Value) -> Value {
    match path.as_str().and_then(|it| it.strip_prefix("~/")) {
        Some(rest) => Value::from_safe_string(format!("~/{}", quoting::mark(rest))),
        None => path,
    }
}

fn is_matching(value: Value, pattern: &str) -> Result<bool, Error> {
    with_regex(pattern, |regex| {
        !scope::is_unknown(&value) && regex.is_match(value.to_string().as_bytes())
    })
}

/// The first group of the first match, or all of it if the regex has no group.
fn first_match(value: Value, pattern: &str) -> Result<Value, Error> {
    let text = value.to_string();
    with_regex(pattern, |regex| {
        let found = regex.captures(text.as_bytes()).filter(|_| !scope::is_unknown(&value));
        let part = found.and_then(|found| found.get(1).or(found.get(0)));
        part.map_or(Value::UNDEFINED, |part| String::from_utf8_lossy(part.as_bytes()).into())
    })
}

/// A check tries one pattern on every command of a script, so each is compiled once.
fn with_regex<T>(pattern: &str, work: impl FnOnce(&Regex) -> T) -> Result<T, Error> {
    const MAX_KEPT: usize = 256;
    thread_local!(static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            let regex = RegexBuilder::new(pattern).unicode(false).size_limit(1 << 20).build();
            let regex = regex
                .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
            if compiled.len() == MAX_KEPT {
                compiled.clear();
            }
            compiled.insert(pattern.to_owned(), regex);
        }
        Ok(work(&compiled[pattern]))
    })
}

/// Why a template failed, and on which of its lines.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub reason: String,
}

impl Fault {
    pub(crate) fn in_section(self, entry: &Entry, section: &str) -> Problem {
        Problem::new(&entry.path, entry.line_of(section) + self.line - 1, self.reason)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault {
            line: error.line().unwrap_or(1),
            reason: format!("bad template: {}", describe(&error)),
        }
    }
}

fn describe(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

/// Fills in a template. The result is Markdown in which every value is inert.
pub fn render(template: &str, scope: &Scope) -> Result<String, Fault> {
    fill(template, scope, Language::Markdown).map(|filled| filled.text)
}

pub fn fill(template: &str, scope: &Scope, language: Language) -> Result<Filled, Fault> {
    if !has_tags(template) {
        return Ok(quoting::resolve_marks(template, language, scope));
    }
    let source = guards::in_template(&without_comments(template))?;
    let mut output = Bounded(Vec::new());
    ENVIRONMENT.template_from_str(&source)?.render_captured_to(scope.to_value(), &mut output)?;
    let marked = String::from_utf8_lossy(&output.0).replace(HASH, "#");
    Ok(quoting::resolve_marks(marked.trim(), language, scope))
}

/// Finds what is wrong with a template's syntax, without running it.
pub(crate) fn compile(template: &str) -> Result<(), Fault> {
    if has_tags(template) {
        // What is included is known only once every entry is loaded.
        let alone = without_comments(template).replace(INCLUDE, "{% set _ = \"");
        ENVIRONMENT.template_from_str(&guards::in_template(&alone)?)?;
    }
    Ok(())
}

fn has_tags(template: &str) -> bool {
    template.contains("{{") || template.contains("{%")
}

/// The dotted names that a template reads. In `for it in list`, `it.name` is `list.0.name`.
pub fn names(template: &str) -> Vec<String> {
    let source = guards::in_template(&without_comments(template)).unwrap_or_default();
    let mut names = undeclared(&source);
    for (at, opening) in source.match_indices(" for ") {
        let (before, rest) = source.split_at(at + opening.len());
        let tag = rest.split("%}").next().unwrap_or_default().trim_end_matches('-');
        let words: Vec<&str> = tag.split_whitespace().collect();
        let ([item, "in", list] | [item, "in", list, "if", ..]) = words[..] else { continue };
        // Once the loop declares another name, the uses of this one show up as undeclared.
        let uses = undeclared(&format!("{before}_{rest}"));
        let fields = uses.iter().filter_map(|name| name.strip_prefix(item)?.strip_prefix('.'));
        if names.iter().any(|name| name == list) {
            names.extend(fields.map(|field| format!("{list}.{ANY_ITEM}.{field}")));
        }
    }
    names
}

fn undeclared(source: &str) -> Vec<String> {
    ENVIRONMENT
        .template_from_str(source)
        .map_or_else(|_| Vec::new(), |template| sorted(template.undeclared_variables(true)))
}

fn without_comments(template: &str) -> String {
    template.replace("{#", &format!("{{{HASH}"))
}

fn sorted(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut names: Vec<String> =
        names.into_iter().filter(|name| !FUNCTION_NAMES.contains(&name.as_str())).collect();
    names.sort();
    names
}

struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_OUTPUT_BYTES {
            return Err(std::io::Error::other("the text is too long"));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: &str, value: &str) -> String {
        render(template, &Scope::default().with_capture("name", value)).unwrap()
    }

    #[test]
    fn an_unknown_name_makes_a_condition_false() {
        let holds = |source| {
            Expression::new(source).unwrap().holds(&Scope::default().with_capture("ranks", "2"))
        };
        assert!(holds("ranks > 1"));
        assert!(!holds("1 > job.gpus"));
        assert!(!holds("ranks > 1 or job.gpus"));
        assert!(holds("job.gpus is not defined and ranks == 2"));
    }

    #[test]
    fn unknown_values_print_as_placeholders() {
        assert_eq!(
            filled("{{ job.id }} {{ other }}{% if other %}!{% endif %} ${#list[@]}", ""),
            "<job_id> <other> ${#list[@]}"
        );
    }

    #[test]
    fn a_map_holds_only_its_known_keys() {
        let vars = std::collections::BTreeMap::from([("a", Some("1")), ("b", None)]);
        let scope = Scope::default().with("site", &HashMap::from([("vars", vars)]));
        for (source, truth) in [
            ("'a' in site.vars and site.vars['a'] == '1' and site.vars is mapping", true),
            ("'b' in site.vars", false),
            ("'x' in site.vars", false),
        ] {
            assert_eq!(Expression::new(source).unwrap().holds(&scope), truth, "{source}");
        }
        let template = "{% if 'x' in site.vars or 'x' in job.states %}!{% endif %}{{ site.vars.x }} \
                        {{ (site.vars | items | first)[0] }}{{ (site.vars | dictsort)[0][1] }}";
        assert_eq!(render(template, &scope).unwrap(), "<site_vars_x> a1");
    }

    #[test]
    fn values_stay_text() {
        assert_eq!(filled("```sh\nls {{ name }}\n```", "a; $(b)"), "```sh\nls 'a; $(b)'\n```");
        assert_eq!(
            filled("```sh\nls \"x/{{ name }}\"\n```", "$(b)"),
            "```sh\nls \"x/\"'$(b)'\"\"\n```"
        );
        assert_eq!(
            filled("Run `ls {{ name }}` on `{{ name }}`", "a b`"),
            "Run `ls 'a b'\\'''` on `a b'`"
        );
        assert_eq!(filled("See {{ name }}", "[x](y) {{ 1 }}\x1b"), "See \\[x\\](y) {{ 1 }} ");
    }

    #[test]
    fn a_runaway_template_is_stopped() {
        let template =
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
        assert!(render(template, &Scope::default()).is_err());
    }
}
