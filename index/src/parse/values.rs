//! YAML values as the text, lists and expressions that keys take.

use std::fmt;

use serde::de::DeserializeOwned;
use yaml_serde::Value;

use crate::OptionEdits;
use crate::template::Expression;

pub(super) struct Fault {
    pub reason: String,
    pub line: Option<usize>,
}

impl<T: fmt::Display> From<T> for Fault {
    fn from(reason: T) -> Fault {
        Fault { reason: reason.to_string(), line: None }
    }
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

pub(super) fn text(value: &Value) -> Result<String, Fault> {
    scalar(value).ok_or_else(|| "expected text; put it in single quotes".into())
}

pub(super) fn choice<T: DeserializeOwned>(value: &Value) -> Result<T, Fault> {
    Ok(yaml_serde::from_value(Value::String(text(value)?.to_lowercase()))?)
}

/// A lone value is a list of one.
pub(super) fn list(value: &Value) -> Result<Vec<String>, Fault> {
    match value {
        Value::Sequence(items) => items.iter().map(text).collect(),
        lone => Ok(vec![text(lone)?]),
    }
}

pub(super) fn edits(value: &Value) -> Result<OptionEdits, Fault> {
    let options = value.as_mapping().ok_or("`edit` maps sbatch options to expressions")?;
    let read = |(option, value): (&Value, &Value)| {
        let expression = if value.is_null() { None } else { Some(Expression::new(&text(value)?)?) };
        Ok((text(option)?.trim_start_matches('-').to_owned(), expression))
    };
    options.iter().map(read).collect()
}
