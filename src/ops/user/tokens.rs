//! Cuts OpenCL C into pieces. Any text can be cut, and the pieces put together give it back.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Space,
    Comment,
    Word,
    Number,
    Quoted,
    Mark,
}

const PAIRS: [&str; 19] = [
    "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "|=", "&=", "^=", "<<", ">>", "++", "--",
    "->", "##",
];

/// Each piece with its class and its offset in bytes.
pub fn pieces(text: &str) -> impl Iterator<Item = (Class, usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (at, &text[at..]);
        let (class, length) = first_piece(rest, rest.chars().next()?);
        at += length;
        Some((class, start, &rest[..length]))
    })
}

fn first_piece(text: &str, first: char) -> (Class, usize) {
    let until = |ends: &mut dyn FnMut(char) -> bool| text[1..].find(ends).map_or(text.len(), |at| at + 1);
    let starts_number = first == '.' && text[1..].starts_with(|c: char| c.is_ascii_digit());
    match first {
        '\\' if text.starts_with("\\\n") => (Class::Space, 2),
        _ if first.is_whitespace() => (Class::Space, first.len_utf8()),
        '/' if text.starts_with("//") => (Class::Comment, until(&mut |c| c == '\n')),
        '/' if text.starts_with("/*") => {
            (Class::Comment, text[2..].find("*/").map_or(text.len(), |at| at + 4))
        }
        '"' | '\'' => {
            let mut escaped = false;
            let end = until(&mut |c| {
                let ends = c == '\n' || (c == first && !escaped);
                escaped = c == '\\' && !escaped;
                ends
            });
            (Class::Quoted, end + usize::from(text[end..].starts_with(first)))
        }
        _ if first.is_ascii_digit() || starts_number => {
            let mut last = first;
            let mut ends = |c: char| {
                let is_exponent = matches!((std::mem::replace(&mut last, c), c), ('e' | 'E', '+' | '-'));
                !(c.is_ascii_alphanumeric() || c == '.' || is_exponent)
            };
            (Class::Number, until(&mut ends))
        }
        'a'..='z' | 'A'..='Z' | '_' => (Class::Word, until(&mut |c| !c.is_ascii_alphanumeric() && c != '_')),
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => (Class::Mark, 2),
        _ => (Class::Mark, first.len_utf8()),
    }
}

/// The pieces that are code.
pub fn code(text: &str) -> Vec<&str> {
    pieces(text)
        .filter(|(class, ..)| !matches!(class, Class::Space | Class::Comment))
        .map(|piece| piece.2)
        .collect()
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(tokens: &[&str], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += nesting(tokens[at]);
        depth == 0
    })
}

/// The parts between separators that are outside any brackets.
pub fn split<'a, 'b>(tokens: &'a [&'b str], separators: &[&str]) -> Vec<&'a [&'b str]> {
    let mut depth = 0;
    let separates = |token: &&str| {
        depth += nesting(token);
        depth == 0 && separators.contains(token)
    };
    tokens.split(separates).collect()
}

pub fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
