//! A chain of ops as text: `gray,gaussian:size=5,dilate:shape=ellipse:size=5`.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::kind::Values;
use super::user::{self, KernelError, Source};
use super::{OpError, OpKind};
use crate::files::with_home;

pub const MAX_OPS: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Chain(pub Vec<OpSpec>);

/// One op, with the parameters that the user gave, in their order.
#[derive(Clone, Debug, PartialEq)]
pub struct OpSpec {
    pub name: String,
    pub params: Vec<(String, String)>,
    /// What a `kernel` op runs instead of what its file now holds. It is no part of the op as written.
    pub text: Option<Arc<Source>>,
}

impl OpSpec {
    /// The op with every parameter at its default.
    pub fn new(kind: &OpKind) -> Self {
        Self { name: kind.name.to_owned(), params: Vec::new(), text: None }
    }

    /// Whether it runs the user's own kernel. Such an op has no [`OpKind`].
    pub fn is_kernel(&self) -> bool {
        self.name == user::NAME
    }

    pub fn file(&self) -> Option<&Path> {
        self.get("file").filter(|file| !file.is_empty()).map(Path::new)
    }

    pub fn source(&self) -> Result<Arc<Source>, KernelError> {
        self.text.clone().map_or_else(|| Source::read(self).map(Arc::new), Ok)
    }

    /// The op with its file as it is now, if it has one that can be read.
    pub fn with_text_read(&self) -> Self {
        Self { text: self.source().ok(), ..self.clone() }
    }

    /// The op with another name for its file, if it has one.
    pub fn with_file<E>(&self, rename: impl FnOnce(&Path) -> Result<String, E>) -> Result<Self, E> {
        let mut op = self.clone();
        if let Some((_, file)) = op.params.iter_mut().find(|(name, _)| name == "file") {
            *file = rename(Path::new(file))?;
        }
        Ok(op)
    }

    /// The op as written, without its file's folder.
    pub fn label(&self) -> String {
        let Ok(op) = self.with_file(|path| Ok::<_, std::convert::Infallible>(Source::name_of(path)));
        op.to_string()
    }

    pub fn kind(&self) -> Result<&'static OpKind, OpError> {
        OpKind::named(&self.name)
    }

    /// A parameter's value, or else its default. `None` if the op has no such parameter.
    pub fn get(&self, name: &str) -> Option<&str> {
        match self.params.iter().find(|(given, _)| given == name) {
            Some((_, value)) => Some(value),
            None => Some(self.kind().ok()?.param(name).ok()?.default),
        }
    }

    /// Sets a parameter. A value that is not valid leaves the op as it was.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), OpError> {
        let mut changed = self.clone();
        match changed.params.iter_mut().find(|(given, _)| given == name) {
            Some((_, old)) => value.clone_into(old),
            None => changed.params.push((name.to_owned(), value.to_owned())),
        }
        *self = changed.checked()?;
        Ok(())
    }

    fn checked(self) -> Result<Self, OpError> {
        if self.is_kernel() {
            user::check(&self)?;
        } else {
            Values::check(&self)?.build()?;
        }
        Ok(self)
    }

    pub fn parse_unchecked(text: &str) -> Result<Self, OpError> {
        let mut parts = split_outside_quotes(text, ':');
        let written = parts.next().unwrap_or_default();
        if !written.chars().all(|c| c.is_alphabetic() || matches!(c, '-' | '_')) {
            return Err(OpError::Stray(written.to_owned()));
        }
        let op = written.to_lowercase();
        let params = parts.map(|part| match part.split_once('=') {
            Some((name, value)) => Ok(in_own_spelling(&op, name.trim(), unquote(value.trim(), part)?)),
            None => Err(OpError::NoValue { op: op.clone(), text: part.to_owned() }),
        });
        Ok(Self { params: params.collect::<Result<_, _>>()?, name: op, text: None })
    }
}

/// Our own words may have any letter case. A kernel's arguments, files and options are the user's.
fn in_own_spelling(op: &str, name: &str, value: String) -> (String, String) {
    if op != user::NAME {
        return (name.to_lowercase(), value.to_lowercase());
    }
    let name = user::key_for(name);
    let at_home = (name == "file").then(|| with_home(Path::new(&value)).to_str().map(str::to_owned));
    (name, at_home.flatten().unwrap_or(value))
}

/// The trimmed, non-empty parts between separators.
fn split_outside_quotes(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let splits = move |c| {
        quoted ^= c == '"';
        c == separator && !quoted
    };
    text.split(splits).map(str::trim).filter(|part| !part.is_empty())
}

fn unquote(value: &str, context: &str) -> Result<String, OpError> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.replace("\"\"", "").contains('"') => Ok(inner.replace("\"\"", "\"")),
        None if !value.contains('"') => Ok(value.to_owned()),
        _ => Err(OpError::Quotes(context.to_owned())),
    }
}

impl fmt::Display for OpSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.params.iter().try_for_each(|(name, value)| {
            if value.contains([',', ':', '"']) || value.trim() != value {
                write!(f, ":{name}=\"{}\"", value.replace('"', "\"\""))
            } else {
                write!(f, ":{name}={value}")
            }
        })
    }
}

impl FromStr for Chain {
    type Err = OpError;

    fn from_str(text: &str) -> Result<Self, OpError> {
        let parts: Vec<_> = split_outside_quotes(text, ',').collect();
        if parts.len() > MAX_OPS {
            return Err(OpError::TooLong(parts.len()));
        }
        let ops = parts.into_iter().map(|part| OpSpec::parse_unchecked(part)?.checked());
        ops.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(OpSpec::to_string).collect::<Vec<_>>().join(","))
    }
}

impl Default for Chain {
    fn default() -> Self {
        "gray,gaussian:size=5,dilate:shape=ellipse:size=5".parse().expect("the default chain is valid")
    }
}

impl TryFrom<String> for Chain {
    type Error = OpError;

    fn try_from(text: String) -> Result<Self, OpError> {
        text.parse()
    }
}

impl From<Chain> for String {
    fn from(chain: Chain) -> Self {
        chain.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_stray_separators_are_ignored() {
        let chain: Chain = " gray ,\n gaussian : size = \"7\" ,".parse().unwrap();
        assert_eq!(chain.to_string(), "gray,gaussian:size=7");
        assert_eq!("".parse(), Ok(Chain(Vec::new())));
    }

    #[test]
    fn our_own_words_may_have_any_letter_case() {
        let chain: Chain = "GRAY,Dilate:Shape=Ellipse:anchor=1X1,Kernel:File=A.cl:Amount=W".parse().unwrap();
        assert_eq!(chain.to_string(), "gray,dilate:shape=ellipse:anchor=1x1,kernel:file=A.cl:Amount=W");
    }

    #[test]
    fn any_value_survives_printing_and_parsing() {
        for value in ["Plain", "a,b", r"C:\kernels\a.cl", "say \"x\", twice", " padded ", "a=b", "", "\""] {
            let spec = OpSpec {
                name: user::NAME.to_owned(),
                params: vec![("file".to_owned(), value.to_owned())],
                text: None,
            };
            let text = format!("{spec},{spec}");
            let parsed: Vec<_> = split_outside_quotes(&text, ',').map(OpSpec::parse_unchecked).collect();
            assert_eq!(parsed, [Ok(spec.clone()), Ok(spec)]);
        }
    }

    #[test]
    fn mistakes_name_what_is_valid() {
        for (text, expected) in [
            ("blur", "gaussian"),
            ("gaussian:radius=2", "size, sigma"),
            ("gray:size=2", "it takes none"),
            ("gaussian:size=4", "an odd number from 1 to 99"),
            ("gaussian:sigma=NaN", "a number from 0"),
            ("sobel:dx=-0", "from 0"),
            ("gaussian:size=3:size=5", "given twice"),
            ("gaussian:5", "name=value"),
            (r"kernel:file=C:\a.cl", "holds a colon in double quotes"),
            ("kernel:file=a,b.cl", "'b.cl' is no op"),
            ("gaussian:sigma=1,5", "'5' is no op"),
            ("gray gaussian", "commas between ops"),
            ("gaussian:size=\"5", "quotes"),
            ("dilate:shape=star", "rect, ellipse, cross"),
            ("dilate:size=3:anchor=3x0", "inside the 3x3 element"),
            (&"null,".repeat(MAX_OPS + 1), "the limit is 256"),
        ] {
            let message = text.parse::<Chain>().unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }

    #[test]
    fn a_refused_value_changes_nothing() {
        let mut spec = OpSpec::new(OpKind::named("gaussian").unwrap());
        assert_eq!(spec.get("size"), Some("5"));
        spec.set("size", "9").unwrap();
        assert!(spec.set("size", "8").is_err());
        assert_eq!(spec.to_string(), "gaussian:size=9");
    }
}
