//! What a kernel's body shows about how it expects to be called.

use std::collections::HashMap;

use super::expression::number;
use super::preprocess::Unit;
use super::signature::{Function, ParsedSource};
use super::tokens::{closing, is_word, nesting, split};

/// The widest border that a tile in local memory is taken to have, on both sides together.
const WIDEST_MARGIN: f64 = 32.0;

pub struct Usage<'a> {
    /// The kernel's own body, and then those of the functions and macros that it may use.
    tokens: Vec<&'a str>,
    own: usize,
    /// What each variable is first set to.
    variables: HashMap<&'a str, &'a [&'a str]>,
}

impl<'a> Usage<'a> {
    pub fn new(unit: &'a Unit, program: &ParsedSource, kernel: &Function) -> Self {
        let body = &unit.tokens[kernel.body.clone()];
        let mut tokens = body.to_vec();
        let mut unused: HashMap<_, _> =
            program.functions.iter().map(|function| (function.name, &function.body)).collect();
        let mut at = 0;
        while at < tokens.len() {
            tokens.extend(unused.remove(tokens[at]).map_or(&[][..], |body| &unit.tokens[body.clone()]));
            at += 1;
        }
        tokens.extend(&unit.hidden);
        let mut variables = HashMap::new();
        for at in (1..body.len()).filter(|&at| body[at] == "=" && is_word(body[at - 1])) {
            let mut depth = 0;
            let ends = |token: &&str| {
                depth += nesting(token);
                depth < 0 || (depth == 0 && matches!(*token, ";" | ","))
            };
            variables.entry(body[at - 1]).or_insert(body[at + 1..].split(ends).next().unwrap_or_default());
        }
        Self { tokens, own: body.len(), variables }
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        self.tokens.iter().any(|token| words.contains(token))
    }

    /// Whether it asks for its place along a dimension, which is `0`, `1` or `2`.
    pub fn uses_dimension(&self, dimension: &str) -> bool {
        self.tokens
            .windows(3)
            .any(|call| matches!(call[0], "get_global_id" | "get_group_id") && call[2] == dimension)
    }

    /// Whether its work-items cooperate, so that the size of their group matters.
    pub fn shares_memory(&self) -> bool {
        self.mentions(&["barrier", "work_group_barrier", "local", "__local"])
    }

    /// Whether a name is one side of a comparison, as a size is in a bounds check.
    pub fn compares(&self, name: &str) -> bool {
        let is_comparison = |token| matches!(token, "<" | ">" | "<=" | ">=");
        self.tokens
            .windows(2)
            .any(|pair| pair.contains(&name) && (is_comparison(pair[0]) || is_comparison(pair[1])))
    }

    /// Whether a work-item's number is compared with this name alone.
    pub fn bounds_an_id(&self, name: &str) -> bool {
        let is_id = |variable| matches!(self.variables.get(variable), Some(["get_global_id", _, _, _]));
        self.tokens
            .windows(4)
            .any(|test| is_id(test[0]) && matches!(test[1], "<" | ">=") && test[2] == name && test[3] != "*")
    }

    /// Whether it measures an image and compares anything with the result.
    pub fn checks_image_size(&self) -> bool {
        let measures = ["get_image_width", "get_image_height", "get_image_dim"];
        let is_size = |value: &[&str]| value.iter().any(|token| measures.contains(token));
        measures.iter().any(|call| self.compares(call))
            || self.variables.iter().any(|(name, value)| is_size(value) && self.compares(name))
    }

    /// Whether the body stores through a pointer.
    pub fn writes(&self, pointer: &str) -> bool {
        let after = |(end, _): &(usize, _)| {
            let rest = &self.tokens[end + 1..];
            let rest = if rest.first() == Some(&".") { rest.get(2..).unwrap_or_default() } else { rest };
            rest.first().is_some_and(|token| {
                matches!(*token, "=" | "+=" | "-=" | "*=" | "/=" | "|=" | "&=" | "^=" | "++")
            })
        };
        self.subscripts(pointer).iter().any(after)
            || self.vector_accesses(pointer).any(|call| call.starts_with("vstore"))
    }

    /// Whether an index into a pointer is a multiple of `factor`, as with interleaved channels.
    pub fn strides_by(&self, pointer: &str, factor: &str) -> bool {
        let offsets = self
            .variables
            .values()
            .copied()
            .filter(|value| value.windows(2).any(|pair| pair == [pointer, "+"]) && !value.contains(&"["));
        let mut indices = self.subscripts(pointer).into_iter().map(|(_, index)| index).chain(offsets);
        indices.any(|index| self.multiplies(index, factor, 2))
            || self
                .vector_accesses(pointer)
                .any(|call| call.trim_start_matches(char::is_alphabetic) == factor)
    }

    /// The largest small number that is added to something: at most so much larger than its group is a tile.
    pub fn margin(&self) -> f64 {
        let added = self.tokens.windows(2).filter(|pair| pair[0] == "+").filter_map(|pair| number(pair[1]));
        added.filter(|&value| value <= WIDEST_MARGIN).fold(0.0, f64::max).floor()
    }

    fn multiplies(&self, index: &[&str], factor: &str, depth: u8) -> bool {
        let through = |name: &&str| {
            self.variables.get(name).is_some_and(|value| self.multiplies(value, factor, depth - 1))
        };
        index.windows(2).any(|pair| pair == ["*", factor] || pair == [factor, "*"])
            || (depth > 0 && index.iter().any(through))
    }

    /// Each `pointer[index]` as the place of its closing bracket, and the index.
    fn subscripts(&self, pointer: &str) -> Vec<(usize, &[&'a str])> {
        let opens = (1..self.own).filter(|&at| self.tokens[at] == "[" && self.tokens[at - 1] == pointer);
        opens
            .filter_map(|open| closing(&self.tokens, open).map(|end| (end, &self.tokens[open + 1..end])))
            .collect()
    }

    /// The `vload` and `vstore` functions that are given the pointer.
    fn vector_accesses(&self, pointer: &str) -> impl Iterator<Item = &'a str> {
        let calls = (0..self.own)
            .filter(|&at| ["vload", "vstore"].iter().any(|name| self.tokens[at].starts_with(name)));
        calls.filter_map(move |at| {
            let arguments = self.tokens.get(at + 2..closing(&self.tokens, at + 1)?)?;
            split(arguments, &[","]).last()?.contains(&pointer).then_some(self.tokens[at])
        })
    }
}
