//! The arguments that launches are given by value. They are written when they differ from the kernel's last launch's.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::parameters::declaration;
use crate::picture::Element;
use crate::record::{Arguments, CommandId, Encoder, Scalar, TextId, TraceRecord};

/// For each kernel. After that many changes, its arguments are unknown.
const MOST_CHANGES: u32 = 256;

type Values = Vec<SmallVec<[u8; 8]>>;

#[derive(Clone)]
pub struct Scalars {
    /// Its program's digest, and its name.
    identity: (u64, TextId),
    source: Option<Rc<str>>,
    kernel: String,
    /// Empty for an argument that is no value.
    values: Values,
}

impl Scalars {
    pub fn new(identity: (u64, TextId), source: Option<Rc<str>>, kernel: String) -> Self {
        Self { identity, source, kernel, values: Vec::new() }
    }

    pub fn set(&mut self, index: usize, bytes: &[u8]) {
        if self.values.len() <= index {
            self.values.resize(index + 1, SmallVec::new());
        }
        self.values[index] = bytes.into();
    }

    /// The value of each argument that could be an `int`.
    pub fn integers(&self) -> impl Iterator<Item = Option<i32>> {
        self.values.iter().map(|bytes| bytes[..].try_into().ok().map(i32::from_ne_bytes))
    }

    /// The kind of numbers that the source says an argument points to.
    pub fn pointee(&self, index: usize) -> Option<Element> {
        let declared = declaration(self.source.as_ref()?, &self.kernel, index)?.replace("unsigned ", "u");
        declared.split_once('*')?.0.split_whitespace().find_map(Element::of_type)
    }

    fn described(&self) -> Vec<Scalar> {
        let given = self.values.iter().enumerate().filter(|(_, bytes)| !bytes.is_empty());
        let declared = |index| declaration(self.source.as_ref()?, &self.kernel, index);
        given.filter_map(|(index, bytes)| scalar(index, declared(index), bytes)).collect()
    }
}

/// None for a null pointer or a sampler.
fn scalar(index: usize, declared: Option<&str>, bytes: &[u8]) -> Option<Scalar> {
    let declared = declared.unwrap_or_default().replace("unsigned ", "u");
    if declared.contains(['*', '[']) || declared.contains("sampler_t") {
        return None;
    }
    let mut words = declared.split_whitespace();
    let name = words.next_back().unwrap_or_default().into();
    let as_one = |element: Element| element.texts(bytes).join(", ");
    let value = match (words.find_map(Element::of_type), bytes) {
        (Some(element), _) => as_one(element),
        // As a float, this would be too small to have a use.
        (None, &[a, b, c, d]) if i32::from_ne_bytes([a, b, c, d]).unsigned_abs() < 1 << 23 => {
            as_one(Element::Int)
        }
        (None, [_, _, _, _]) => {
            format!("{} as a float, {} as an int", as_one(Element::Float), as_one(Element::Int))
        }
        (None, _) => format!("bytes {:02x}", bytes.iter().format(" ")),
    };
    Some(Scalar { index: index as u32, name, value })
}

/// By a kernel's name: its last launch's program and values, and how often they have changed.
#[derive(Default)]
pub struct Written(FxHashMap<TextId, (u64, Values, u32)>);

impl Written {
    pub fn note_launch(&mut self, from: CommandId, scalars: &Scalars, out: &mut Encoder) {
        let (digest, name) = scalars.identity;
        let (last_digest, last, changes) = self.0.entry(name).or_default();
        if *changes > MOST_CHANGES || (*changes > 0 && *last_digest == digest && *last == scalars.values) {
            return;
        }
        (*last_digest, *last, *changes) = (digest, scalars.values.clone(), *changes + 1);
        let values = (*changes <= MOST_CHANGES).then(|| scalars.described());
        out.trace(&TraceRecord::Arguments(Arguments {
            kernel: scalars.kernel.clone(),
            from: from.0,
            values,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::scalar;

    #[test]
    fn a_value_without_a_known_type_is_not_given_one() {
        let text =
            |declared, bytes: &[u8]| scalar(0, declared, bytes).map(|it| format!("{} {}", it.name, it.value));
        let half = 0.5f32.to_ne_bytes();
        assert_eq!(text(Some("const float gain"), &half).unwrap(), "gain 0.5");
        assert_eq!(text(Some("T gain"), &half).unwrap(), "gain 0.5 as a float, 1056964608 as an int");
        assert_eq!(text(Some("unsigned char2 pair"), &[1, 200]).unwrap(), "pair 1, 200");
        assert_eq!(text(None, &[1, 200]).unwrap(), " bytes 01 c8");
        assert_eq!(text(Some("global int *absent"), &[0; 8]), None);
    }
}
