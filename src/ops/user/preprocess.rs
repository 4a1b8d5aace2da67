//! A program's tokens, with macros without arguments expanded. Defaults are suggested from them.
//!
//! The driver says which branches it takes. Conditions are worked out here only until one has been asked, so that the
//! editor has something to show meanwhile, and for clscope's own kernels.

use std::collections::HashMap;

use super::Branches;
use super::expression::evaluate_tokens;
use super::tokens::{Class, code, pieces};

/// How many tokens macros may give in all. One that doubles at every level stops here.
const MOST_EXPANDED: usize = 1 << 21;
const MOST_NESTED: usize = 32;

/// Build options, taken apart.
#[derive(Default)]
pub struct Options<'a> {
    /// Of `-I`, which the driver never sees.
    pub folders: Vec<&'a str>,
    defines: Vec<(&'a str, Option<&'a str>)>,
    others: Vec<&'a str>,
}

impl<'a> Options<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut options, mut quoted) = (Self::default(), false);
        let separates = |c: char| {
            quoted ^= c == '"';
            c.is_whitespace() && !quoted
        };
        let mut words = text.split(separates).filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let mut value =
                |rest: &'a str| if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
            match word.split_at_checked(2) {
                Some(("-I", rest)) => options.folders.push(value(rest).trim_matches('"')),
                Some(("-D", rest)) => {
                    let define = value(rest);
                    options
                        .defines
                        .push(define.split_once('=').map_or((define, None), |(name, to)| (name, Some(to))));
                }
                _ => options.others.push(word),
            }
        }
        options
    }

    pub fn for_driver(&self) -> String {
        let defines = self.defines.iter().map(|(name, value)| match value {
            Some(value) => format!("-D{name}={value}"),
            None => format!("-D{name}"),
        });
        self.others.iter().map(|&word| word.into()).chain(defines).collect::<Vec<String>>().join(" ")
    }
}

/// `options` with a macro set, in place of any value that it had.
pub fn with_define(options: &str, name: &str, value: &str) -> String {
    let mut options = Options::parse(options);
    match options.defines.iter_mut().find(|define| define.0 == name) {
        Some(define) => define.1 = Some(value),
        None => options.defines.push((name, Some(value))),
    }
    let folders: String = options.folders.iter().map(|folder| format!(" -I \"{folder}\"")).collect();
    options.for_driver() + &folders
}

/// The code that a compiler would see.
#[derive(Default)]
pub struct Unit<'a> {
    pub tokens: Vec<&'a str>,
    /// Where each token, or the macro that gave it, is in the text.
    pub offsets: Vec<usize>,
    /// None for one that takes arguments.
    macros: HashMap<&'a str, Option<Vec<&'a str>>>,
    /// The bodies of macros that take arguments.
    pub hidden: Vec<&'a str>,
}

impl<'a> Unit<'a> {
    pub fn new(text: &'a str, options: &Options<'a>, known: Option<&Branches>) -> Self {
        let mut unit = Self::default();
        unit.macros.extend(
            options
                .defines
                .iter()
                .map(|&(name, value)| (name, Some(code(value.unwrap_or("1").trim_matches('"'))))),
        );
        // For each open `#if`: whether its present branch is taken, and whether any has been.
        let mut branches: Vec<(bool, bool)> = Vec::new();
        let mut pieces =
            pieces(text).filter(|piece| piece.2 == "\n" || !matches!(piece.0, Class::Space | Class::Comment));
        let mut budget = MOST_EXPANDED;
        while let Some((_, offset, token)) = pieces.next() {
            let is_taken =
                known.map_or_else(|| branches.iter().all(|branch| branch.0), |known| known.keep(offset));
            if token != "#" {
                if is_taken && token != "\n" {
                    let mut tokens = std::mem::take(&mut unit.tokens);
                    unit.expand(token, &mut Vec::new(), &mut tokens, &mut budget);
                    unit.offsets.resize(tokens.len(), offset);
                    unit.tokens = tokens;
                }
                continue;
            }
            let (offsets, line): (Vec<_>, Vec<_>) =
                pieces.by_ref().take_while(|piece| piece.2 != "\n").map(|piece| (piece.1, piece.2)).unzip();
            let mut holds = |condition: &[&'a str]| unit.holds(condition, &mut budget);
            match line[..] {
                ["if", ref condition @ ..] => branches.push([holds(condition); 2].into()),
                ["ifdef", name, ..] => branches.push([holds(&["defined", name]); 2].into()),
                ["ifndef", name, ..] => branches.push([!holds(&["defined", name]); 2].into()),
                [word @ ("elif" | "else"), ref condition @ ..] => {
                    if let Some((now, ever)) = branches.last_mut() {
                        *now = !*ever && (word == "else" || holds(condition));
                        *ever |= *now;
                    }
                }
                ["endif", ..] => drop(branches.pop()),
                ["define", name, ref body @ ..] if is_taken => {
                    let takes_arguments = text[offsets[1] + name.len()..].starts_with('(');
                    unit.hidden.extend(body.iter().filter(|_| takes_arguments));
                    unit.macros.insert(name, (!takes_arguments).then(|| body.to_vec()));
                }
                ["undef", name, ..] if is_taken => drop(unit.macros.remove(name)),
                _ => {}
            }
        }
        unit
    }

    /// The macros that stand for numbers.
    pub fn numbers(&self) -> HashMap<String, f64> {
        let mut budget = MOST_EXPANDED;
        let value = |&name: &&'a str| {
            let mut tokens = Vec::new();
            self.expand(name, &mut Vec::new(), &mut tokens, &mut budget);
            Some((name.to_owned(), evaluate_tokens(&tokens, &|_| None).ok()?))
        };
        self.macros.keys().filter_map(value).collect()
    }

    fn expand(&self, token: &'a str, within: &mut Vec<&'a str>, out: &mut Vec<&'a str>, budget: &mut usize) {
        match self.macros.get(token) {
            Some(Some(body))
                if body.len() < *budget && within.len() < MOST_NESTED && !within.contains(&token) =>
            {
                *budget -= body.len();
                within.push(token);
                for inner in body {
                    self.expand(inner, within, out, budget);
                }
                within.pop();
            }
            _ => out.push(token),
        }
    }

    fn holds(&self, mut condition: &[&'a str], budget: &mut usize) -> bool {
        let mut tokens = Vec::new();
        loop {
            match condition {
                ["defined", "(", name, ")", rest @ ..] | ["defined", name, rest @ ..] => {
                    tokens.push(if self.macros.contains_key(name) { "1" } else { "0" });
                    condition = rest;
                }
                [token, rest @ ..] => {
                    self.expand(token, &mut Vec::new(), &mut tokens, budget);
                    condition = rest;
                }
                [] => return evaluate_tokens(&tokens, &|_| Some(0.0)).is_ok_and(|value| value != 0.0),
            }
        }
    }
}
