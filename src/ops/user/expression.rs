//! Arithmetic on named numbers, for sizes, argument values and `#if`.

use super::tokens::{code, is_word, split};

pub const MOST_CHARS: usize = 256;
const MOST_DEPTH: usize = 64;
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 7] =
    [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<f64>;

/// Division keeps fractions. The error says what is wrong.
pub fn evaluate(text: &str, lookup: Lookup) -> Result<f64, String> {
    check_length(text)?;
    evaluate_tokens(&code(text), lookup)
}

/// One or more expressions, with `x` or a comma between them: `16x16`, `width/4 x height`.
pub fn evaluate_size(text: &str, lookup: Lookup) -> Result<Vec<f64>, String> {
    check_length(text)?;
    let (mut spaced, mut ends_number, mut in_word) = (String::new(), false, false);
    for c in text.chars() {
        let separates = c == '×' || (matches!(c, 'x' | 'X') && ends_number);
        spaced.push(if separates { ',' } else { c });
        in_word = !separates && (c.is_alphabetic() || c == '_' || (in_word && c.is_ascii_digit()));
        ends_number = !in_word && (c.is_ascii_digit() || c == ')');
    }
    split(&code(&spaced), &["x", ","]).into_iter().map(|part| evaluate_tokens(part, lookup)).collect()
}

fn check_length(text: &str) -> Result<(), String> {
    if text.chars().count() > MOST_CHARS {
        return Err(format!("it is longer than the limit of {MOST_CHARS} characters"));
    }
    Ok(())
}

pub fn evaluate_tokens(tokens: &[&str], lookup: Lookup) -> Result<f64, String> {
    let mut parser = Parser { rest: tokens, lookup, depth: 0 };
    let value = parser.binary(0)?;
    match parser.rest {
        [token, ..] => Err(format!("`{token}` is out of place")),
        [] if value.is_finite() => Ok(value),
        [] => Err("it divides by zero or is too large".into()),
    }
}

/// A C literal, with any suffix.
pub fn number(token: &str) -> Option<f64> {
    let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| value as f64),
        None => digits.trim_end_matches(['f', 'F']).parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

struct Parser<'a> {
    rest: &'a [&'a str],
    lookup: Lookup<'a>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let token = *self.rest.first().filter(|token| wanted.contains(token))?;
        self.rest = &self.rest[1..];
        Some(token)
    }

    fn binary(&mut self, level: usize) -> Result<f64, String> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut a = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            let b = self.binary(level + 1)?;
            a = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                "%" => a % b,
                "<<" => a * b.exp2(),
                ">>" => (a / b.exp2()).floor(),
                "||" => f64::from(a != 0.0 || b != 0.0),
                "&&" => f64::from(a != 0.0 && b != 0.0),
                "==" => f64::from(a == b),
                "!=" => f64::from(a != b),
                "<" => f64::from(a < b),
                ">" => f64::from(a > b),
                "<=" => f64::from(a <= b),
                _ => f64::from(a >= b),
            };
        }
        Ok(a)
    }

    fn operand(&mut self) -> Result<f64, String> {
        let (&token, rest) = self.rest.split_first().ok_or("a number or name is missing")?;
        (self.rest, self.depth) = (rest, self.depth + 1);
        if self.depth > MOST_DEPTH {
            return Err(format!("it nests more than {MOST_DEPTH} deep"));
        }
        let value = match token {
            "-" => -self.operand()?,
            "+" => self.operand()?,
            "!" => f64::from(self.operand()? == 0.0),
            "(" => self.call("")?,
            _ if is_word(token) && self.take(&["("]).is_some() => self.call(token)?,
            _ if is_word(token) => (self.lookup)(token).ok_or_else(|| {
                format!("`{token}` is unknown: use numbers, width, height, an argument or a macro")
            })?,
            _ => number(token).ok_or_else(|| format!("`{token}` is no number"))?,
        };
        self.depth -= 1;
        Ok(value)
    }

    /// What follows an opening bracket.
    fn call(&mut self, function: &str) -> Result<f64, String> {
        let mut arguments = vec![self.binary(0)?];
        while self.take(&[","]).is_some() {
            arguments.push(self.binary(0)?);
        }
        self.take(&[")"]).ok_or("a closing bracket is missing")?;
        Ok(match (function, &arguments[..]) {
            ("", &[a]) => a,
            ("ceil", &[a]) => a.ceil(),
            ("floor", &[a]) => a.floor(),
            ("min", &[a, b]) => a.min(b),
            ("max", &[a, b]) => a.max(b),
            ("up", &[a, multiple]) => (a / multiple).ceil() * multiple,
            _ => {
                return Err(
                    "the functions are ceil(a), floor(a), min(a, b), max(a, b) and up(a, multiple)".into()
                );
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn lookup(name: &str) -> Option<f64> {
        [("width", 641.0), ("height", 479.0), ("local_x", 8.0)]
            .iter()
            .find(|known| known.0 == name)
            .map(|known| known.1)
    }

    #[test]
    fn sizes_are_written_as_people_write_them() {
        for (text, expected) in [
            ("16x8", &[16.0, 8.0][..]),
            ("16X8", &[16.0, 8.0]),
            ("ceil(width/4)xheight", &[161.0, 479.0]),
            ("up(width, 16), max(local_x,2)", &[656.0, 8.0]),
            ("width × height - 1", &[641.0, 478.0]),
            ("width*height", &[307_039.0]),
        ] {
            assert_eq!(evaluate_size(text, &lookup).as_deref(), Ok(expected), "{text}");
        }
        for (text, expected) in [
            ("widht", "unknown"),
            ("1/0", "zero"),
            ("(1", "bracket"),
            ("1 2", "out of place"),
            (&"(".repeat(200), "nests"),
            (&"1+".repeat(200), "limit of 256"),
        ] {
            assert!(evaluate_size(text, &lookup).unwrap_err().contains(expected), "{text}");
        }
    }

    /// Text with only the brackets that it needs, its value, and how tightly it binds.
    fn sums() -> impl Strategy<Value = (String, f64, u8)> {
        let leaf = prop_oneof![
            (1..100u8).prop_map(|n| (n.to_string(), f64::from(n), 2)),
            Just(("width".to_owned(), 641.0, 2))
        ];
        leaf.prop_recursive(4, 16, 2, |inner| {
            (inner.clone(), 0..4usize, inner).prop_map(|(a, operator, b)| {
                let level = operator as u8 / 2;
                let wrap = |text: String, loose| if loose { format!("({text})") } else { text };
                let (left, right) = (wrap(a.0, a.2 < level), wrap(b.0, b.2 <= level));
                let value = [a.1 + b.1, a.1 - b.1, a.1 * b.1, a.1 / b.1][operator];
                (format!("{left}{}{right}", ["+", " - ", "*", " / "][operator]), value, level)
            })
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn printed_arithmetic_gives_its_value((text, value, _) in sums()) {
            let expected = value.is_finite().then(|| vec![value, 479.0]);
            prop_assert_eq!(evaluate_size(&format!("{text} x height"), &lookup).ok(), expected);
        }

        #[test]
        fn any_text_gives_finite_numbers_or_a_reason(
            text in "([0-9x.e(), */%<>!&|'\"\\\\×é+-]|width|up|min){0,40}",
        ) {
            match evaluate_size(&text, &lookup) {
                Ok(values) => prop_assert!(values.iter().all(|value| value.is_finite())),
                Err(why) => prop_assert!(!why.is_empty()),
            }
        }
    }
}
