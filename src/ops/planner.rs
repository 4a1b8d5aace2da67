//! Puts a [`Plan`] together: the program's text, its buffers and its launches.

use std::fmt::{Display, Write};

use super::plan::{Arg, Launch, Plan, Slot, Step, Target};
use crate::picture::Layout;

const LANES_SOURCE: &str = include_str!("../../kernels/lanes.cl");
const STENCIL_SOURCE: &str = include_str!("../../kernels/stencil.cl");

/// What a filter sees outside the picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border {
    /// `c b | a b c`, OpenCV's default.
    Reflect,
    /// `a a | a b c`
    Replicate,
    Constant(u8),
}

pub struct Planner<'a> {
    target: &'a Target,
    input: Layout,
    /// How many values of a row a work-item handles.
    item_width: usize,
    defines: String,
    library: String,
    plan: Plan,
}

impl<'a> Planner<'a> {
    /// A plan whose vectors suit the device: CPUs fill their registers, GPUs want more work-items.
    pub fn new(input: Layout, target: &'a Target) -> Self {
        Self::with_lanes(input, target, if target.is_gpu { 4 } else { 16 })
    }

    /// A plan that takes the picture as one run of pixels, 16 at a time on any device.
    pub fn flat(input: Layout, target: &'a Target) -> Self {
        let mut planner = Self::with_lanes(input, target, 16);
        planner.runs_on_cpus(8).include(include_str!("../../kernels/pixel_formats.cl"));
        planner
    }

    pub fn with_lanes(input: Layout, target: &'a Target, lanes: usize) -> Self {
        // Without -w, Clang-based drivers print a remark on stderr for vectors wider than a register.
        let plan = Plan { options: "-cl-std=CL1.2 -w".to_owned(), ..Plan::default() };
        let mut planner =
            Self { target, input, item_width: lanes, defines: String::new(), library: String::new(), plan };
        planner.define("IS_GPU", u8::from(target.is_gpu)).define("LANES", lanes).include(LANES_SOURCE);
        planner
    }

    /// Has a work-item take `RUN` vectors in turn. On a CPU, starting one costs more than a simple op on a
    /// vector.
    pub fn runs_on_cpus(&mut self, vectors: usize) -> &mut Self {
        let run = if self.target.is_gpu { 1 } else { vectors };
        self.item_width *= run;
        self.define("RUN", run)
    }

    /// Adds a compile-time constant. Each new value costs a build, so what users tune is an argument.
    pub fn define(&mut self, name: &str, value: impl Display) -> &mut Self {
        writeln!(self.defines, "#define {name} {value}").expect("strings take any text");
        self
    }

    pub fn include(&mut self, source: &str) -> &mut Self {
        self.library.extend(["\n", source]);
        self
    }

    /// Adds the functions that read a pixel's neighbours, in a window of `size`.
    pub fn stencil(&mut self, size: usize, border: Border) -> &mut Self {
        let exceeds_picture = size / 2 >= self.input.width.min(self.input.height) as usize;
        match border {
            Border::Reflect if exceeds_picture => self.define("BORDER_REFLECTS_REPEATEDLY", 1),
            Border::Reflect => self.define("BORDER_REFLECTS", 1),
            Border::Replicate => self,
            Border::Constant(_) => self.define("BORDER_CONSTANT", 1),
        };
        self.define("SMALL_WINDOW", u8::from(size <= 7));
        self.define("CHANNELS", self.input.channels()).include(STENCIL_SOURCE)
    }

    pub fn scratch(&mut self, bytes: usize) -> Slot {
        self.plan.add_scratch(bytes)
    }

    pub fn constant<T: bytemuck::Pod>(&mut self, table: &[T]) -> Slot {
        self.plan.constants.push(bytemuck::cast_slice(table).to_vec());
        Slot::Constant(self.plan.constants.len() - 1)
    }

    /// Work-items that each take one vector of a row's bytes, in `rows` rows.
    pub fn per_bytes(&self, rows: usize) -> [usize; 2] {
        [self.input.row_bytes().div_ceil(self.item_width), (self.input.height as usize).div_ceil(rows)]
    }

    /// Work-items that each take one vector of a row's pixels, in `rows` rows.
    pub fn per_pixels(&self, rows: usize) -> [usize; 2] {
        self.per_pixels_of(self.input, rows)
    }

    pub fn per_pixels_of(&self, layout: Layout, rows: usize) -> [usize; 2] {
        [(layout.width as usize).div_ceil(self.item_width), (layout.height as usize).div_ceil(rows)]
    }

    /// Launches a kernel whose arguments are `buffers`, the input's width and height, and `values`.
    pub fn launch(&mut self, kernel: &str, items: [usize; 2], buffers: &[Slot], values: &[Arg]) {
        // A CPU's group covers about a row of 1080p, or several, so that it reads memory in order.
        let group = match (self.target.is_gpu, self.item_width) {
            (true, _) => [32, 4],
            (false, ..=16) => [128, 1],
            (false, _) => [16, 8],
        };
        self.launch_in_groups(kernel, items, group, buffers, values);
    }

    pub fn launch_in_groups(
        &mut self,
        kernel: &str,
        items: [usize; 2],
        group: [usize; 2],
        buffers: &[Slot],
        values: &[Arg],
    ) {
        let size = [self.input.width, self.input.height].map(|side| Arg::Int(side as i32));
        let args = buffers.iter().map(|&slot| Arg::Buffer(slot)).chain(size).chain(values.iter().copied());
        let shape = self.target.grid(items, group);
        self.plan.steps.push(Step::Launch(Launch { kernel: kernel.to_owned(), args: args.collect(), shape }));
    }

    pub fn clear(&mut self, buffer: Slot, bytes: usize) {
        self.plan.steps.push(Step::Fill { buffer, bytes, value: 0 });
    }

    pub fn finish(self) -> Plan {
        Plan { source: (self.defines + &self.library).into(), ..self.plan }
    }
}

/// Items as a C initialiser list.
pub fn c_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("{{{}}}", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}
