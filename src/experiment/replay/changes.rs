//! The changes that a launch is tried with.

use itertools::Itertools;

use super::built_ins;
use super::reference::{Arithmetic, Reference};
use super::replayer::Variant;
use super::used_code::Token;
use crate::lifted::size_text;
use crate::ops::user::Space;
use crate::ops::user::tokens::{Class, nesting, pieces};
use crate::record::Fix;
use crate::record::fix::{DEBUG_OPTIONS, OPTIMISED};

const MOST_BUILT_INS: usize = 8;
const FAST_MATH: &str = "-cl-fast-relaxed-math";
const DOUBLE_CONSTANTS: [&str; 13] = [
    "M_E",
    "M_LOG2E",
    "M_LOG10E",
    "M_LN2",
    "M_LN10",
    "M_PI",
    "M_PI_2",
    "M_PI_4",
    "M_1_PI",
    "M_2_PI",
    "M_2_SQRTPI",
    "M_SQRT2",
    "M_SQRT1_2",
];
const WORK_ITEM_FUNCTIONS: [&str; 8] = [
    "get_global_id",
    "get_global_size",
    "get_global_offset",
    "get_local_id",
    "get_local_size",
    "get_enqueued_local_size",
    "get_group_id",
    "get_num_groups",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// An empty size is the driver's choice.
    Local(Vec<usize>),
    SwapDimensions,
    FloatConstants,
    FastMath,
    Optimise,
    ConstantToGlobal,
    /// A price, and no fix.
    BuiltIn(String),
}

impl Change {
    pub fn name(&self) -> String {
        match self {
            Self::Local(size) => format!("local={}", size_text(size)),
            Self::SwapDimensions => "swap-dimensions".into(),
            Self::FloatConstants => "float-constants".into(),
            Self::FastMath => "fast-math".into(),
            Self::Optimise => "optimise".into(),
            Self::ConstantToGlobal => "constant-to-global".into(),
            Self::BuiltIn(name) => format!("builtin:{name}"),
        }
    }

    pub fn is_price(&self) -> bool {
        matches!(self, Self::BuiltIn(_))
    }

    pub fn arithmetic(&self) -> Arithmetic {
        match self {
            Self::FloatConstants | Self::FastMath | Self::Optimise => Arithmetic::Changed,
            _ => Arithmetic::Unchanged,
        }
    }

    /// The same change inside the program, if it needs no other source.
    pub fn fix(&self, kernel: &str) -> Option<Fix> {
        let kernel = kernel.to_owned();
        match self {
            Self::Local(size) => Some(Fix::Local { kernel, size: size.clone() }),
            Self::Optimise => Some(Fix::Options { kernel, text: OPTIMISED.into() }),
            Self::FastMath => Some(Fix::Options { kernel, text: format!("{OPTIMISED} {FAST_MATH}") }),
            _ => None,
        }
    }

    /// Whether a token is one that the change is about.
    pub fn concerns(&self, token: &str) -> bool {
        match self {
            Self::FloatConstants => is_double_constant(token),
            Self::BuiltIn(name) => name == token,
            Self::SwapDimensions => token == "get_global_id",
            _ => false,
        }
    }

    pub fn applied_to(&self, variant: &Variant, reference: &Reference) -> Variant {
        let Variant { mut code, mut shape } = variant.clone();
        match self {
            Self::Local(size) => shape.local.clone_from(size),
            Self::FastMath => code.options += &format!(" {FAST_MATH}"),
            Self::Optimise => {
                code.options = code.options.split(' ').filter(|word| !DEBUG_OPTIONS.contains(word)).join(" ")
            }
            Self::FloatConstants => {
                (code.source, code.options) = (with_floats(&code.source), with_floats(&code.options))
            }
            Self::ConstantToGlobal => code.source = with_global_parameters(&code.source),
            Self::BuiltIn(name) => {
                let stand_in = built_ins::stand_in(name).unwrap_or_default();
                code.source.insert_str(0, &format!("#undef {name}\n#define {name}{stand_in}\n"));
            }
            Self::SwapDimensions => {
                let last = shape.global.len() - 1;
                code.source = with_swapped_dimensions(&code.source, last);
                shape.global.swap(0, last);
                if !shape.offset.is_empty() {
                    shape.offset.swap(0, last);
                }
                // A group keeps its form, so that its neighbours change. Not so if the kernel relies on that form.
                if !shape.local.is_empty() && reference.groups.share_memory {
                    shape.local.swap(0, last);
                } else if shape.local.iter().zip(&shape.global).any(|(local, global)| global % local != 0) {
                    shape.local.clear();
                }
            }
        }
        Variant { code, shape }
    }
}

/// All that apply to a kernel, but for local sizes.
pub fn applicable(reference: &Reference, used: &[Token]) -> Vec<Change> {
    let Variant { code, shape } = &reference.variant;
    let uses = |test: fn(&str) -> bool| used.iter().any(|token| test(token.1));
    let has_option = |options: &[&str]| code.options.split(' ').any(|word| options.contains(&word));
    let has_floats = uses(|word| {
        word.starts_with("float") || word.starts_with("double") || word.contains('.') && word.len() > 1
    });
    let has_constant = reference.parameters.iter().any(|parameter| parameter.space == Space::Constant);
    let candidates = [
        (Change::Optimise, has_option(&DEBUG_OPTIONS)),
        (Change::SwapDimensions, shape.global.len() > 1 && !reference.groups.is_required),
        (Change::FloatConstants, uses(is_double_constant)),
        (Change::FastMath, has_floats && !has_option(&[FAST_MATH])),
        (Change::ConstantToGlobal, has_constant),
    ];
    // One that the options name is called wherever their macro is.
    let is_called = |(token, next): &(&Token, &Token)| {
        token.0.is_none() || !matches!(next.1, "=" | "," | ";" | ")" | "[" | ".")
    };
    let called =
        used.iter().zip(used.iter().skip(1).chain([&(None, "")])).filter(is_called).map(|(token, _)| token.1);
    let built_ins = called
        .filter(|word| built_ins::stand_in(word).is_some())
        .unique()
        .sorted_by_key(|word| built_ins::rank(word));
    let prices = built_ins.take(MOST_BUILT_INS).map(|name| Change::BuiltIn(name.into()));
    candidates.into_iter().filter_map(|(change, applies)| applies.then_some(change)).chain(prices).collect()
}

fn is_double_constant(token: &str) -> bool {
    let is_number =
        token.starts_with(|c: char| c.is_ascii_digit() || c == '.') && token.parse::<f64>().is_ok();
    (is_number && token.contains(['.', 'e', 'E'])) || DOUBLE_CONSTANTS.contains(&token)
}

fn with_floats(text: &str) -> String {
    let mut out = String::new();
    for (class, at, piece) in pieces(text) {
        out += piece;
        // Options such as -cl-std=CL1.2 and paths have dots too.
        let is_part_of_a_word = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        if is_double_constant(piece) && !is_part_of_a_word {
            out += if class == Class::Number { "f" } else { "_F" };
        }
    }
    out
}

/// Only within brackets, where parameters and casts are. Tables in the program stay constant.
fn with_global_parameters(source: &str) -> String {
    let (mut out, mut depth) = (String::new(), 0);
    for (_, _, piece) in pieces(source) {
        depth += if matches!(piece, "(" | ")") { nesting(piece) } else { 0 };
        out += if depth > 0 && matches!(piece, "__constant" | "constant") { "__global const" } else { piece };
    }
    out
}

fn with_swapped_dimensions(source: &str, last: usize) -> String {
    let mut out = format!("#define CLSCOPE_SWAPPED(d) ((d) == 0 ? {last} : (d) == {last} ? 0 : (d))\n");
    for name in WORK_ITEM_FUNCTIONS {
        out += &format!("#define clscope_{name}(d) {name}(CLSCOPE_SWAPPED(d))\n");
    }
    for (_, _, piece) in pieces(source) {
        out += if WORK_ITEM_FUNCTIONS.contains(&piece) { "clscope_" } else { "" };
        out += piece;
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_double_constants_become_floats() {
        let text = "-cl-std=CL1.2 1.5 + .5e-3 * 2e3 - 1.f + 0x1e + 7 + M_PI + v.s0 /* 1.0 */ \"2.0\"";
        let floats = "-cl-std=CL1.2 1.5f + .5e-3f * 2e3f - 1.f + 0x1e + 7 + M_PI_F + v.s0 /* 1.0 */ \"2.0\"";
        assert_eq!(with_floats(text), floats);
    }

    #[test]
    fn tables_stay_constant() {
        let changed = with_global_parameters("constant int t[] = {1}; kernel void k(__constant int *p) {}");
        assert_eq!(changed, "constant int t[] = {1}; kernel void k(__global const int *p) {}");
    }
}
