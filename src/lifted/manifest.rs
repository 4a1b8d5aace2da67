//! `launch.toml`. It is a stored format: see docs/reference/formats.md.

use serde::{Deserialize, Serialize};

use super::size_text;
use crate::picture::Element;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default)]
    pub format: u32,
    #[serde(default)]
    pub kernel: String,
    /// The file to edit, and the program as it ran, with its includes in place.
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub original: String,
    #[serde(default)]
    pub options: String,
    #[serde(default)]
    pub device: String,
    #[serde(flatten)]
    pub shape: Shape,
    pub origin: Option<Origin>,
    #[serde(default)]
    pub arguments: Vec<Argument>,
    #[serde(default)]
    pub memory: Vec<Memory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub global: Vec<usize>,
    /// Empty if the driver chooses.
    #[serde(default)]
    pub local: Vec<usize>,
    #[serde(default)]
    pub offset: Vec<usize>,
}

/// The program that made the launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub command: Vec<String>,
    pub folder: String,
    /// The line that launched it, if that is known.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// Both are empty if no driver would tell.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, rename = "type", skip_serializing_if = "String::is_empty")]
    pub type_name: String,
    #[serde(flatten)]
    pub given: Given,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Given {
    /// A number, a vector or a struct.
    Value {
        hex: String,
    },
    /// A null pointer.
    Null,
    /// A size and no value. It is local memory, unless no driver has told the signature.
    Room {
        bytes: usize,
    },
    /// `view` is the offset and the size of a sub-buffer, or of what lies from a pointer on.
    Memory {
        memory: usize,
        view: Option<[usize; 2]>,
    },
    Sampler {
        normalized: bool,
        addressing: u32,
        filter: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub bytes: usize,
    #[serde(flatten)]
    pub kind: MemoryKind,
    #[serde(default)]
    pub element: Option<Element>,
    #[serde(default)]
    pub before: String,
    /// None if the launch left it as it was.
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum MemoryKind {
    Buffer,
    /// Coarse-grained shared virtual memory.
    Shared,
    /// The three codes are OpenCL's. An array's layers are the last of the sizes that it uses.
    Image {
        image_type: u32,
        channel_order: u32,
        channel_type: u32,
        size: [usize; 3],
    },
}

pub fn bytes_of(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

impl Shape {
    pub fn text(&self) -> String {
        match &self.local[..] {
            [] => format!("{} in the driver's groups", size_text(&self.global)),
            local => format!("{} in groups of {}", size_text(&self.global), size_text(local)),
        }
    }
}

impl Manifest {
    /// What would make a replay unsafe or meaningless.
    pub fn fault(&self) -> Option<String> {
        let Shape { global, local, offset } = &self.shape;
        if !(1..=3).contains(&global.len())
            || [local, offset].iter().any(|it| ![0, global.len()].contains(&it.len()))
        {
            return Some(
                "`global` needs one to three sizes, and `local` and `offset` as many or none".into(),
            );
        }
        if global.iter().chain(local).any(|&size| size == 0) {
            return Some("`global` and `local` cannot hold 0".into());
        }
        if self.kernel.is_empty() || self.memory.iter().any(|memory| memory.bytes == 0) {
            return Some("it names no `kernel`, or has memory of 0 bytes".into());
        }
        let is_sound = |argument: &Argument| match &argument.given {
            Given::Value { hex } => bytes_of(hex).is_some(),
            Given::Memory { memory, view } => self.memory.get(*memory).is_some_and(|memory| {
                view.is_none_or(|[offset, bytes]| {
                    offset.checked_add(bytes).is_some_and(|end| end <= memory.bytes)
                })
            }),
            Given::Null | Given::Room { .. } | Given::Sampler { .. } => true,
        };
        let unsound = self.arguments.iter().position(|argument| !is_sound(argument))?;
        Some(format!(
            "argument {unsound} has no whole bytes in `hex`, or lies outside the `memory` that there is"
        ))
    }

    /// The arguments that lie in a memory object.
    pub fn users_of(&self, number: usize) -> impl Iterator<Item = (usize, &Argument)> {
        let is_user = move |it: &(usize, &Argument)| matches!(it.1.given, Given::Memory { memory, .. } if memory == number);
        self.arguments.iter().enumerate().filter(is_user)
    }

    /// A memory object's name: that of its first argument.
    pub fn name_of(&self, number: usize) -> String {
        match self.users_of(number).next() {
            Some((_, argument)) if !argument.name.is_empty() => argument.name.clone(),
            Some((index, _)) => format!("argument{index}"),
            None => format!("memory{number}"),
        }
    }

    /// What its arguments cover, with each memory object counted once.
    pub fn argument_bytes(&self) -> u64 {
        let covered = |(number, memory): (usize, &Memory)| {
            let size = |(_, argument): (usize, &Argument)| match argument.given {
                Given::Memory { view: Some([_, bytes]), .. } => bytes,
                _ => memory.bytes,
            };
            self.users_of(number).map(size).sum::<usize>().min(memory.bytes) as u64
        };
        self.memory.iter().enumerate().map(covered).sum()
    }

    /// Rows, columns and channels, if a memory object's size fits its image or the launch.
    pub fn picture_shape(&self, number: usize) -> Option<[usize; 3]> {
        let memory = &self.memory[number];
        let values = memory.bytes / memory.element.map_or(1, Element::bytes);
        let size =
            if let MemoryKind::Image { size, .. } = &memory.kind { &size[..] } else { &self.shape.global };
        let (width, pixels) = (size[0], size.iter().try_fold(1usize, |all, &side| all.checked_mul(side))?);
        let fits = size.len() > 1 && pixels > 0 && values.is_multiple_of(pixels) && values / pixels <= 4;
        fits.then(|| [pixels / width, width, values / pixels])
    }
}

impl Argument {
    /// Such as `1920`, or bytes in hexadecimal where the type is not a plain one.
    pub fn value_text(&self) -> Option<String> {
        let Given::Value { hex } = &self.given else { return None };
        let numbers = Element::of_type(&self.type_name).zip(bytes_of(hex));
        Some(numbers.map_or_else(|| hex.clone(), |(element, bytes)| element.texts(&bytes).join(", ")))
    }
}
