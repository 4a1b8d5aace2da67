//! From the text of an argument's value to what the driver is given. Errors say what would be valid.

use super::expression::{Lookup, evaluate, number};
use super::signature::Type;
use super::tokens::nesting;
use crate::ops::plan::{Addressing, Sampling};

/// The most bytes of one argument's memory, which keeps sizes inside 32 bits.
const MOST_BYTES: f64 = (1u64 << 31) as f64;

/// The items between commas, or between spaces if they are all plain numbers or fractions.
fn items(text: &str) -> Vec<&str> {
    let text = text.trim().trim_start_matches(['{', '[']).trim_end_matches(['}', ']']);
    let spaced: Vec<_> = text.split([' ', ',', '\t']).filter(|item| !item.is_empty()).collect();
    if spaced.iter().all(|item| item.split('/').all(|part| number(part).is_some())) {
        return spaced;
    }
    let mut depth = 0;
    let separates = |c: char| {
        depth += nesting(c.encode_utf8(&mut [0; 4]));
        c == ',' && depth == 0
    };
    text.split(separates).collect()
}

fn scalar(text: &str, kind: Type, lookup: Lookup) -> Result<Vec<u8>, String> {
    let value = evaluate(text, lookup)?;
    let bits = 8 * kind.scalar_bytes as u32;
    let range =
        if kind.scalar.starts_with('u') { 0..1i128 << bits } else { -(1 << (bits - 1))..1 << (bits - 1) };
    let whole = text.trim().parse().unwrap_or(value as i128);
    match kind.scalar {
        "float" => Ok((value as f32).to_ne_bytes().into()),
        "double" => Ok(value.to_ne_bytes().into()),
        // An expression such as width/2 is rounded towards zero, as in C.
        _ if !range.contains(&whole) || (value.fract() != 0.0 && number(text.trim()).is_some()) => {
            Err(format!("its type takes whole numbers from {} to {}", range.start, range.end - 1))
        }
        _ if cfg!(target_endian = "big") => Ok(whole.to_be_bytes()[16 - kind.scalar_bytes..].into()),
        _ => Ok(whole.to_le_bytes()[..kind.scalar_bytes].into()),
    }
}

/// Whole elements of `kind`. A single number stands for every lane of a vector.
pub fn elements(text: &str, kind: Type, lookup: Lookup) -> Result<Vec<u8>, String> {
    let mut items = items(text);
    if let [only] = items[..] {
        items = vec![only; kind.lanes];
    }
    if items.is_empty() || !items.len().is_multiple_of(kind.lanes) {
        return Err(format!("it has {} numbers, and its type takes {} at a time", items.len(), kind.lanes));
    }
    let mut bytes = Vec::new();
    for element in items.chunks(kind.lanes) {
        element.iter().try_for_each(|item| scalar(item, kind, lookup).map(|value| bytes.extend(value)))?;
        bytes.resize(bytes.len().next_multiple_of(kind.bytes()), 0);
    }
    Ok(bytes)
}

/// The bytes of so many elements.
pub fn room(count: &str, element_bytes: usize, lookup: Lookup) -> Result<usize, String> {
    let bytes = evaluate(count, lookup)?.ceil() * element_bytes as f64;
    if (1.0..=MOST_BYTES).contains(&bytes) {
        Ok(bytes as usize)
    } else {
        Err(format!("that is {bytes} bytes, and it must be from 1 byte to 2 GiB"))
    }
}

pub fn sampling(text: &str) -> Result<Sampling, String> {
    let mut sampling = Sampling { linear: false, normalized: false, addressing: Addressing::Edge };
    for word in text.split([' ', ',', '+', '|']).filter(|word| !word.is_empty()) {
        match word {
            "nearest" | "linear" => sampling.linear = word == "linear",
            "normalized" => sampling.normalized = true,
            "edge" => sampling.addressing = Addressing::Edge,
            "border" => sampling.addressing = Addressing::Border,
            "repeat" => sampling.addressing = Addressing::Repeat,
            "mirror" => sampling.addressing = Addressing::Mirror,
            _ => {
                return Err("a sampler takes nearest or linear; edge, border, repeat or mirror; and \
                            normalized"
                    .into());
            }
        }
    }
    if matches!(sampling.addressing, Addressing::Repeat | Addressing::Mirror) && !sampling.normalized {
        return Err("repeat and mirror need normalized coordinates: add `normalized`".into());
    }
    Ok(sampling)
}
