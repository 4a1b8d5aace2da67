//! What an op asks of a device, as plain data. The engine decides how and when it is carried out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The launches that turn one input buffer into one output buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// OpenCL C. Plans with equal source and options share a program.
    pub source: Arc<str>,
    pub options: String,
    /// Sizes in bytes of working buffers, whose contents are undefined at the start of each frame.
    pub scratch: Vec<usize>,
    /// Small read-only tables, uploaded when their buffers are created.
    pub constants: Vec<Vec<u8>>,
    pub images: Vec<Image>,
    /// The bytes of arguments of any type.
    pub values: Vec<Vec<u8>>,
    pub steps: Vec<Step>,
    /// The op writes no output: the next op gets this op's input.
    pub passes_input_on: bool,
    pub own: Option<Own>,
}

impl Plan {
    pub fn add_scratch(&mut self, bytes: usize) -> Slot {
        self.scratch.push(bytes);
        Slot::Scratch(self.scratch.len() - 1)
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(|step| if let Step::Launch(launch) = step { Some(launch) } else { None })
    }
}

/// What it takes to check and explain a kernel that the user wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Own {
    pub kernel: String,
    /// As declared.
    pub arguments: Vec<String>,
    /// Each `constant` argument's place in the list, and its size.
    pub constant_bytes: Vec<(usize, usize)>,
    /// Of all `local` arguments.
    pub local_bytes: usize,
    /// Of the input and the output, in the form that the kernel has them.
    pub moved_bytes: usize,
    /// What its arguments get, for people.
    pub bindings: String,
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    pub size: [usize; 2],
    /// One or four.
    pub channels: usize,
    /// Rather than bytes.
    pub holds_floats: bool,
    /// Its bytes are read as they are, rather than as levels from 0 to 1.
    pub gives_integers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    pub linear: bool,
    pub normalized: bool,
    pub addressing: Addressing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Addressing {
    Edge,
    Border,
    Repeat,
    Mirror,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Launch(Launch),
    /// Sets the first `bytes` of a buffer to `value`.
    Fill {
        buffer: Slot,
        bytes: usize,
        value: u8,
    },
    /// One of the two may be an image, which is copied whole.
    Copy {
        from: Slot,
        to: Slot,
        bytes: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: String,
    pub args: Vec<Arg>,
    pub shape: Grid,
}

/// A launch's sizes. `global` is a multiple of `local`, so kernels check their own bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub global: [usize; 2],
    /// `None` leaves the choice to the driver.
    pub local: Option<[usize; 2]>,
}

/// One of a plan's buffers. Each starts on a 16-byte boundary. Kernels never write to `Input` or `Constant`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Input,
    Output,
    Scratch(usize),
    Constant(usize),
    Image(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arg {
    Buffer(Slot),
    Int(i32),
    Float(f32),
    /// One of the plan's `values`.
    Value(usize),
    /// So many bytes of local memory.
    Local(usize),
    Sampler(Sampling),
}

/// What an op may know about where it will run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub is_gpu: bool,
    pub max_work_group: usize,
    /// A work-group's greatest width and height.
    pub max_sides: [usize; 2],
    pub local: LocalSize,
}

/// The strategy's `local` switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LocalSize {
    Auto,
    Driver,
    Fixed([usize; 2]),
}

impl Target {
    /// The launch that covers `items` work-items. `preferred` applies with `local=auto`, shrunk to fit.
    pub fn grid(&self, items: [usize; 2], preferred: [usize; 2]) -> Grid {
        let local = match self.local {
            LocalSize::Driver => return Grid { global: items, local: None },
            LocalSize::Fixed(size) => size,
            LocalSize::Auto => {
                let mut size = preferred;
                for (side, most) in size.iter_mut().zip(self.max_sides) {
                    while *side > most.max(1) {
                        *side /= 2;
                    }
                }
                while size[0] * size[1] > self.max_work_group.max(1) {
                    size[usize::from(size[1] > 1)] /= 2;
                }
                size
            }
        };
        Grid { global: [0, 1].map(|d| items[d].next_multiple_of(local[d])), local: Some(local) }
    }
}
