//! What an argument is given.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binding<'a> {
    Input,
    Output,
    InPlace,
    /// Zeroed memory, with an expression for its number of elements, or none for one to each pixel.
    Scratch(Option<&'a str>),
    /// Numbers, a size or a way of sampling, as the argument's kind calls for.
    Written(&'a str),
}

impl<'a> Binding<'a> {
    pub fn of(text: &'a str) -> Self {
        match (text, text.strip_prefix("scratch")) {
            ("input", _) => Self::Input,
            ("output", _) => Self::Output,
            ("in-place", _) => Self::InPlace,
            (_, Some(count)) => Self::Scratch(Some(count.trim()).filter(|count| !count.is_empty())),
            _ => Self::Written(text),
        }
    }
}

impl fmt::Display for Binding<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Input => out.write_str("input"),
            Self::Output => out.write_str("output"),
            Self::InPlace => out.write_str("in-place"),
            Self::Scratch(None) => out.write_str("scratch"),
            Self::Scratch(Some(count)) => write!(out, "scratch {count}"),
            Self::Written(text) => out.write_str(text),
        }
    }
}
