//! TOML as people type it: keys in any letter case, values with or without quotes, and hints at common slips.

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

const HINTS: [(&[char], &str); 4] = [
    (&['\u{a0}'], "This line has a no-break space: type a plain one."),
    (&['“', '”', '„', '‘', '’'], "This line has curly quotes: type straight ones."),
    (&['\\'], "A path with backslashes needs single quotes."),
    (&['`'], "Remove the backticks that were copied with the text."),
];

/// With all its keys in lower case.
pub fn parse(text: &str) -> Result<Table, String> {
    if text.trim().is_empty() {
        return Err("it is empty: save it again".into());
    }
    lowered(text.parse().map_err(|error| explain(&error, text))?)
}

fn lowered(table: Table) -> Result<Table, String> {
    let mut result = Table::new();
    for (key, value) in table {
        let value = if let Value::Table(inner) = value { lowered(inner)?.into() } else { value };
        if result.insert(key.to_lowercase(), value).is_some() {
            return Err(format!("`{key}` is given twice, in different letter case: remove one"));
        }
    }
    Ok(result)
}

/// The parser's message, and what on its line is the likely cause.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let number =
        error.span().and_then(|span| text.get(..span.start)).map(|before| before.matches('\n').count());
    let line = number.and_then(|number| text.lines().nth(number)).unwrap_or_default();
    let hint = HINTS.iter().find(|(signs, _)| line.contains(*signs)).map_or("", |hint| hint.1);
    format!("{error}{hint}").trim_end().to_owned()
}

/// A list stands for its items with commas between them, which is how a chain of ops is written.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Text(pub String);

impl TryFrom<Value> for Text {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(Self(match value {
            Value::String(text) => text,
            Value::Integer(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Boolean(on) => if on { "on" } else { "off" }.into(),
            Value::Array(items) => {
                let texts = items.into_iter().map(|item| Ok(Self::try_from(item)?.0));
                texts.collect::<Result<Vec<_>, String>>()?.join(",")
            }
            other => return Err(format!("expected text in quotes, not a {}", other.type_str())),
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Text")]
pub struct Number(pub i64);

impl TryFrom<Text> for Number {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| format!("expected a whole number, not `{text}`"))
    }
}
