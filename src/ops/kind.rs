//! Descriptions of ops and their parameters: the one source for checks, help and the window's controls.

use std::fmt;

use serde::Serialize;

use super::{KINDS, Op, OpError, OpSpec};

#[derive(Debug, Serialize)]
pub struct OpKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub params: &'static [Param],
    #[serde(skip)]
    pub(super) takes: Takes,
    #[serde(skip)]
    pub(super) build: Build,
}

type Build = fn(&Values) -> Result<Box<dyn Op>, OpError>;

/// The input that an op works on. Other pictures are converted first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Takes {
    Yuv,
    Gray,
    Rgb,
    GrayOrRgb,
    Anything,
}

#[derive(Debug, Serialize)]
pub struct Param {
    pub name: &'static str,
    #[serde(flatten)]
    pub kind: ParamKind,
    /// As it would be written in a chain.
    pub default: &'static str,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ParamKind {
    /// `min`, `min + step` and so on up to `max`.
    Int {
        min: i32,
        max: i32,
        step: i32,
    },
    Float {
        min: f64,
        max: f64,
    },
    Choice {
        choices: &'static [&'static str],
    },
    /// Written `true` or `false`; `on`, `off`, `1` and `0` are read too.
    Bool,
    /// Two whole numbers, written `XxY`.
    Pair {
        min: i32,
        max: i32,
    },
}

impl OpKind {
    pub fn named(name: &str) -> Result<&'static Self, OpError> {
        KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| OpError::UnknownOp {
            name: name.to_owned(),
            valid: KINDS
                .iter()
                .map(|kind| kind.name)
                .chain([super::user::NAME])
                .collect::<Vec<_>>()
                .join(", "),
        })
    }

    pub(super) fn param(&self, name: &str) -> Result<&'static Param, OpError> {
        self.params.iter().find(|param| param.name == name).ok_or_else(|| {
            let names: Vec<_> = self.params.iter().map(|param| param.name).collect();
            let valid = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            OpError::UnknownParam { op: self.name, name: name.to_owned(), valid }
        })
    }
}

impl ParamKind {
    pub(super) const fn int(min: i32, max: i32) -> Self {
        Self::Int { min, max, step: 1 }
    }

    pub(super) const fn odd(min: i32, max: i32) -> Self {
        Self::Int { min, max, step: 2 }
    }

    pub fn parse_bool(text: &str) -> Option<bool> {
        match text {
            "true" | "on" | "1" => Some(true),
            "false" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn parse_pair(text: &str) -> Option<[i32; 2]> {
        let (x, y) = text.split_once('x')?;
        Some([x.parse().ok()?, y.parse().ok()?])
    }

    fn allows(self, text: &str) -> bool {
        match self {
            Self::Int { min, max, step } => {
                // Ops read some as unsigned numbers, which `-0` is not.
                (min < 0 || !text.starts_with('-'))
                    && text.parse().is_ok_and(|n: i32| (min..=max).contains(&n) && (n - min) % step == 0)
            }
            Self::Float { min, max } => text.parse().is_ok_and(|x: f64| (min..=max).contains(&x)),
            Self::Choice { choices } => choices.contains(&text),
            Self::Bool => Self::parse_bool(text).is_some(),
            Self::Pair { min, max } => {
                Self::parse_pair(text).is_some_and(|pair| pair.iter().all(|n| (min..=max).contains(n)))
            }
        }
    }
}

/// The valid values, in words.
impl fmt::Display for ParamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int { min, max, step } if min + step == max => write!(f, "{min} or {max}"),
            Self::Int { min, max, step: 1 } => write!(f, "a whole number from {min} to {max}"),
            Self::Int { min, max, .. } => write!(f, "an odd number from {min} to {max}"),
            Self::Float { min, max } => write!(f, "a number from {min} to {max}"),
            Self::Choice { choices } => write!(f, "one of {}", choices.join(", ")),
            Self::Bool => f.write_str("true or false"),
            Self::Pair { min, max } => write!(f, "XxY, each from {min} to {max}"),
        }
    }
}

/// The parameters of one op, each checked against its description, with defaults for the rest.
pub(super) struct Values<'a> {
    pub kind: &'static OpKind,
    spec: &'a OpSpec,
}

impl<'a> Values<'a> {
    pub fn check(spec: &'a OpSpec) -> Result<Self, OpError> {
        let values = Self { kind: OpKind::named(&spec.name)?, spec };
        for (index, (name, value)) in spec.params.iter().enumerate() {
            let param = values.kind.param(name)?;
            if spec.params[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(OpError::Repeated { op: spec.name.clone(), name: name.clone() });
            }
            if !param.kind.allows(value) {
                return Err(values.refuse(param.name, param.kind.to_string()));
            }
        }
        Ok(values)
    }

    pub fn build(&self) -> Result<Box<dyn Op>, OpError> {
        (self.kind.build)(self)
    }

    pub fn refuse(&self, name: &'static str, valid: String) -> OpError {
        OpError::Value { op: self.kind.name, name, value: self.text(name).to_owned(), valid }
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.spec.get(name).expect("ops read only the parameters that they describe")
    }

    pub fn number<T: std::str::FromStr<Err: fmt::Debug>>(&self, name: &str) -> T {
        self.text(name).parse().expect("numbers were checked against their range")
    }

    pub fn flag(&self, name: &str) -> bool {
        ParamKind::parse_bool(self.text(name)).expect("flags were checked")
    }

    pub fn pair(&self, name: &str) -> [i32; 2] {
        ParamKind::parse_pair(self.text(name)).expect("pairs were checked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_builds() {
        for kind in KINDS {
            let params = kind.params.iter().map(|p| (p.name.to_owned(), p.default.to_owned())).collect();
            let spec = OpSpec { name: kind.name.to_owned(), params, text: None };
            assert!(Values::check(&spec).and_then(|values| values.build()).is_ok(), "{spec}");
        }
    }
}
