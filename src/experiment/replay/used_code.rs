//! The part of a program that one kernel uses: the branches that the compiler takes, and what the kernel refers to.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::engine::replay::Code;
use crate::ops::user::tokens::{Class, is_word, nesting, pieces};
use crate::ops::user::{Branches, Source};

/// A piece of code and its offset in the source. Those from the build options have no offset.
pub type Token<'a> = (Option<usize>, &'a str);

const MOST_PLACES: usize = 200;

fn logical_lines(source: &str) -> Vec<Vec<Token<'_>>> {
    let (mut lines, mut tokens) = (Vec::new(), Vec::new());
    for (class, at, piece) in pieces(source) {
        if piece == "\n" {
            lines.push(std::mem::take(&mut tokens));
        } else if !matches!(class, Class::Space | Class::Comment) {
            tokens.push((Some(at), piece));
        }
    }
    lines.push(tokens);
    lines
}

/// The lines of the tokens that pass a test. One that the options name is placed where their macro is used.
pub fn lines_of(used: &[Token], source: &Source, options: &str, test: impl Fn(&str) -> bool) -> Vec<String> {
    let macros = option_macros(options);
    let stands_for_one =
        |word: &str| macros.get(word).is_some_and(|body| body.iter().any(|token| test(token.1)));
    let offsets =
        used.iter().filter(|token| test(token.1) || stands_for_one(token.1)).filter_map(|token| token.0);
    offsets.sorted().dedup().take(MOST_PLACES).map(|offset| source.place(offset)).dedup().collect()
}

fn option_macros(options: &str) -> FxHashMap<&str, Vec<Token<'_>>> {
    let mut macros = FxHashMap::default();
    for option in options.split(" -").map(|option| option.trim_start_matches([' ', '-'])) {
        let tokens = logical_lines(option.strip_prefix('D').unwrap_or_default()).swap_remove(0);
        if let [(_, name), rest @ ..] = &tokens[..] {
            macros.insert(*name, rest.iter().map(|&(_, piece)| (None, piece)).collect());
        }
    }
    macros
}

/// Without `branches`, all count.
pub fn used_by_kernel<'a>(code: &'a Code, branches: Option<&Branches>) -> Vec<Token<'a>> {
    let is_kept = |line: &Vec<Token>| {
        line.first().and_then(|token| token.0).zip(branches).is_none_or(|(at, it)| it.keep(at))
    };
    let mut definitions = option_macros(&code.options);
    let (mut statement, mut depth, mut everything) = (Vec::new(), 0, Vec::new());
    for line in logical_lines(&code.source).into_iter().filter(is_kept) {
        match &line[..] {
            [(_, "#"), (_, "define"), (_, name), rest @ ..] => {
                definitions.entry(name).or_default().extend(rest)
            }
            [(_, "#"), ..] => {}
            tokens => {
                for &token in tokens {
                    statement.push(token);
                    depth += nesting(token.1);
                    if depth <= 0 && matches!(token.1, ";" | "}") {
                        for name in defined_names(&statement) {
                            definitions.entry(name).or_default().extend(&statement);
                        }
                        everything.append(&mut statement);
                    }
                }
            }
        }
    }
    everything.append(&mut statement);
    // A kernel whose name a macro makes could be anywhere.
    let mut used = definitions.remove(&*code.kernel).unwrap_or(everything);
    let mut at = 0;
    while let Some(&(_, word)) = used.get(at) {
        used.extend(definitions.remove(word).unwrap_or_default());
        at += 1;
    }
    used
}

/// The words of a declaration or a function that stand before a bracket, a `=` or its end, outside any brackets.
fn defined_names<'a>(statement: &[Token<'a>]) -> Vec<&'a str> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for pair in statement.windows(2) {
        let [(_, word), (_, next)] = [pair[0], pair[1]];
        depth += nesting(word);
        let is_name = is_word(word) && word != "__attribute__";
        if depth == 0 && is_name && matches!(next, "(" | "[" | "=" | ";") {
            names.push(word);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_uses_what_it_reaches_through_functions_macros_and_options() {
        let source = "#define CURVE(x) \\\n  pow(x, 2.0f) // log\nfloat helper(float x) { return CURVE(x); }\n\
                      __attribute__((a)) kernel void other() { sin(1); }\n\
                      __attribute__((b)) kernel void k() {\n#ifdef NO\ncos(1);\n#endif\nCAST(helper(1)); }";
        let code = Code {
            source: source.into(),
            options: "-D CAST=convert_uchar_sat -DOTHER=tan".into(),
            kernel: "k".into(),
        };
        let used = used_by_kernel(&code, Some(&Branches::new(source, &[2])));
        let has = |word| used.iter().any(|token| token.1 == word);
        assert!(has("pow") && has("convert_uchar_sat"));
        assert!(!["sin", "cos", "tan", "log"].into_iter().any(has));
    }
}
