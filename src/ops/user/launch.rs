//! From a table without open questions to a plan.

use std::sync::Arc;

use super::binding::Binding;
use super::expression::{evaluate, evaluate_size};
use super::form::Form;
use super::preprocess::Options;
use super::signature::{Argument, Kind};
use super::table::{Origin, Row, Table};
use super::{KernelError, Source, values};
use crate::ops::OpSpec;
use crate::ops::plan::{Arg, Grid, Image, Launch, LocalSize, Own, Plan, Slot, Step, Target};
use crate::picture::{Format, Layout};

/// Kernels number their work-items with 32 bits.
const MOST_ITEMS: f64 = i32::MAX as f64;

pub struct UserOp {
    source: Arc<Source>,
    table: Table,
    /// What the kernel reads and writes.
    forms: [Form; 2],
    pub input: Layout,
    pub output: Layout,
}

impl UserOp {
    /// `arriving` is what the op before gives. If `input` differs from that, it must be converted first.
    pub fn new(spec: &OpSpec, arriving: Layout) -> Result<Self, KernelError> {
        let source = spec.source()?;
        let table = Table::read(spec, &source)?;
        table.check(spec)?;
        let mut op = Self { source, table, forms: [Form::Gray; 2], input: arriving, output: arriving };
        let form = |key, open: (&str, Form), fits: fn(&Form) -> bool| {
            let row = op.table.setting(key);
            let form = if row.value == open.0 { Some(open.1) } else { Form::named(&row.value) };
            form.filter(fits).ok_or_else(|| op.refuse(row, row.about.replacen("What it", "say what it", 1)))
        };
        let any = if arriving.format == Format::Gray { Form::Gray } else { Form::Rgb };
        let reads = form("in-format", ("any", any), |form| *form != Form::Weights)?;
        let writes = form("out-format", ("same", reads), |form| !form.format().is_yuv())?;
        if reads.format().is_yuv() && reads.format() != arriving.format {
            return Err(KernelError::Input {
                kernel: op.table.kernel,
                wanted: format!("raw {}", reads.name()),
                found: arriving.format.to_string(),
                remedy: format!("make it the first op on a source such as scene:640x480:{}", reads.name()),
            });
        }
        (op.forms, op.input) = ([reads, writes], arriving.with_format(reads.format()));
        let [width, height] = op.size("out-size", f64::floor, None)?;
        op.output = Layout::new(writes.format(), width as u32, height as u32)
            .map_err(|error| op.refuse(op.table.setting("out-size"), error.to_string()))?;
        Ok(op)
    }

    /// What the user should know although it runs.
    fn remarks(&self) -> Vec<String> {
        let unset = self.table.arguments.iter().filter(|row| row.origin == Origin::Unset);
        let kernel = &self.table.kernel;
        let unset = unset.map(|Row { key, value, .. }| {
            format!(
                "`{key}` of the kernel `{kernel}` was not given, so it is {value}. Set it with {key}=VALUE."
            )
        });
        let strays = self.table.stray_defaults.iter().map(|key| {
            let (file, keys) = (self.source.name(), self.table.keys());
            format!("A comment in {file} sets `{key}`, which is ignored: the kernel `{kernel}` takes {keys}.")
        });
        let is_untold = self.source.description.as_ref().is_some_and(|it| it.parameters(kernel).is_none());
        let untold = is_untold
            .then(|| format!("The driver gives no signatures, so that of `{kernel}` is read from its text."));
        strays.chain(unset).chain(untold).collect()
    }

    fn refuse(&self, row: &Row, why: String) -> KernelError {
        let is_setting = self.table.settings.contains(row);
        let what = if is_setting { row.key.clone() } else { format!("{} {}", row.about, row.key) };
        KernelError::Value {
            kernel: self.table.kernel.clone(),
            what,
            value: row.value.chars().take(80).collect(),
            why,
        }
    }

    fn variable(&self, name: &str, local: Option<[usize; 2]>) -> Option<f64> {
        let (measure, side) = name.strip_prefix("out_").map_or((name, 0), |measure| (measure, 1));
        let (layout, form) = ([self.input, self.output][side], self.forms[side]);
        Some(match (measure, side) {
            ("width", _) => layout.width as usize,
            ("height", _) => layout.height as usize,
            ("channels", _) => form.channels(),
            ("step", _) => layout.width as usize * form.pixel_bytes(),
            ("local_x", 0) => local?[0],
            ("local_y", 0) => local?[1],
            _ => {
                let control =
                    self.table.arguments.iter().find(|row| row.key == name && row.control.is_some());
                return control.and_then(|row| evaluate(&row.value, &|_| None).ok()).or(self
                    .table
                    .macros
                    .get(name)
                    .copied());
            }
        } as f64)
    }

    /// A setting that is one or two numbers.
    fn size(
        &self,
        key: &str,
        round: fn(f64) -> f64,
        local: Option<[usize; 2]>,
    ) -> Result<[usize; 2], KernelError> {
        let row = self.table.setting(key);
        let sides = evaluate_size(&row.value, &|name| self.variable(name, local))
            .map_err(|why| self.refuse(row, why))?;
        let [x, y] = match sides[..] {
            [x] if row.key != "out-size" => [x, 1.0].map(round),
            [x, y] => [x, y].map(round),
            _ => return Err(self.refuse(row, "write two sizes with x between them".into())),
        };
        if x < 1.0 || y < 1.0 || x * y > MOST_ITEMS {
            return Err(
                self.refuse(row, format!("that is {x} x {y}, and it must hold from 1 to {MOST_ITEMS} items"))
            );
        }
        Ok([x as usize, y as usize])
    }

    /// The op's own `local` comes before the strategy's, and that before the file's.
    fn wanted_group(&self, target: &Target, is_flat: bool) -> Result<Option<[usize; 2]>, KernelError> {
        let (row, habits) = (self.table.setting("local"), self.table.habits);
        let own = match &*row.value.to_lowercase() {
            "auto" => LocalSize::Auto,
            "driver" => LocalSize::Driver,
            _ => LocalSize::Fixed(self.size("local", f64::ceil, None)?),
        };
        let is_firm =
            own != LocalSize::Auto && (row.origin == Origin::Given || habits.required_group.is_some());
        let choices = [if is_firm { own } else { target.local }, own];
        // A kernel whose work-items cooperate needs a size that is known before the launch.
        let is_usable = |choice: &LocalSize| {
            *choice != LocalSize::Auto && !(habits.shares_memory && *choice == LocalSize::Driver)
        };
        Ok(match choices.into_iter().find(is_usable) {
            Some(LocalSize::Fixed([x, y])) if is_flat => Some([x * y, 1]),
            Some(LocalSize::Fixed(size)) => Some(size),
            // With odd sizes a driver's own choice can shrink to one work-item.
            None if habits.shares_memory || habits.checks_bounds => {
                Target { local: LocalSize::Auto, ..*target }
                    .grid([1, 1], if is_flat { [256, 1] } else { [16, 16] })
                    .local
            }
            _ => None,
        })
    }

    fn grid(&self, target: &Target) -> Result<Grid, KernelError> {
        let is_flat = evaluate_size(&self.table.setting("global").value, &|_| Some(1.0))
            .is_ok_and(|sides| sides.len() == 1);
        let local = self.wanted_group(target, is_flat)?;
        let items = self.size("global", f64::ceil, local)?;
        let Some([x, y]) = local else { return Ok(Grid { global: items, local }) };
        let global = [items[0].next_multiple_of(x), items[1].next_multiple_of(y)];
        let why = match self.table.habits.required_group {
            Some(required @ [x, y]) if Some(required) != local => {
                format!("its reqd_work_group_size is {x}x{y}")
            }
            _ if global != items && !self.table.habits.checks_bounds => format!(
                "it does not divide the {}x{} work-items, and the kernel has no bounds check to stop more. \
                 Use a size that divides them, compare the ids with the width and height, or round up with \
                 global=up(width,local_x) x up(height,local_y)",
                items[0], items[1]
            ),
            _ => return Ok(Grid { global, local }),
        };
        Err(KernelError::Local { kernel: self.table.kernel.clone(), local: format!("{x}x{y}"), why })
    }

    pub fn plan(&self, target: &Target) -> Result<Plan, KernelError> {
        let (table, shape) = (&self.table, self.grid(target)?);
        let options = Options::parse(&table.setting("options").value).for_driver();
        let (mut plan, mut converters) = (Plan { options, ..Plan::default() }, String::new());
        let (input, before) = self.end(0, &mut plan, &mut converters)?;
        let (output, after) = self.end(1, &mut plan, &mut converters)?;
        let mut own = Own {
            kernel: table.kernel.clone(),
            arguments: table
                .declared
                .iter()
                .map(|argument| format!("{} {}", argument.declared, argument.name))
                .collect(),
            bindings: table.bindings(),
            remarks: self.remarks(),
            moved_bytes: self.bytes(0) * usize::from(table.ends()[0].is_some()) + self.bytes(1),
            ..Own::default()
        };
        plan.steps = before;
        let fill = table.setting("fill");
        if table.ends()[0] == table.ends()[1] {
            if self.bytes(0) != self.bytes(1) {
                return Err(self.refuse(
                    table.setting("out-format"),
                    "a kernel that works in place keeps the format and size".into(),
                ));
            }
            plan.steps.push(Step::Copy { from: input, to: output, bytes: self.bytes(0) });
        } else if !fill.value.is_empty() {
            let value = fill
                .value
                .parse()
                .map_err(|_| self.refuse(fill, "use a whole number from 0 to 255".into()))?;
            // An image is filled through the buffer that it is later copied to.
            let buffer = if let Some(Step::Copy { to, .. }) = after.first() { *to } else { output };
            plan.steps.push(Step::Fill { buffer, bytes: self.bytes(1), value });
            plan.steps.extend((buffer != output).then(|| Step::Copy {
                from: buffer,
                to: output,
                bytes: self.bytes(1),
            }));
        }
        let mut args = Vec::new();
        for (n, (argument, row)) in table.declared.iter().zip(&table.arguments).enumerate() {
            let arg = self
                .argument(argument, &row.value, [input, output], shape.local, &mut plan)
                .map_err(|why| self.refuse(row, why))?;
            match (argument.kind, arg) {
                (Kind::Constant, Arg::Buffer(Slot::Constant(table))) => {
                    own.constant_bytes.push((n, plan.constants[table].len()))
                }
                (Kind::Constant, Arg::Buffer(Slot::Scratch(scratch))) => {
                    own.constant_bytes.push((n, plan.scratch[scratch]))
                }
                (Kind::Constant, _) => own.constant_bytes.push((n, self.bytes(0))),
                (_, Arg::Local(bytes)) => own.local_bytes += bytes,
                _ => {}
            }
            args.push(arg);
        }
        plan.steps.push(Step::Launch(Launch { kernel: table.kernel.clone(), args, shape }));
        plan.steps.extend(after);
        Ok(Plan { source: (converters + &self.source.text).into(), own: Some(own), ..plan })
    }

    /// Of the input (0) or output (1) as the kernel sees it.
    fn bytes(&self, side: usize) -> usize {
        self.forms[side].bytes([self.input, self.output][side])
    }

    /// The memory that the kernel gets for its input (0) or output (1), and the steps between it and the
    /// picture.
    fn end(
        &self,
        side: usize,
        plan: &mut Plan,
        converters: &mut String,
    ) -> Result<(Slot, Vec<Step>), KernelError> {
        let (form, layout, bytes) = (self.forms[side], [self.input, self.output][side], self.bytes(side));
        let (mut slot, mut steps) = ([Slot::Input, Slot::Output][side], Vec::new());
        let Some(n) = self.table.ends()[side] else {
            let questions =
                "  no argument is its output: give a global pointer or an image the value `output`".into();
            return if side == 0 {
                Ok((slot, steps))
            } else {
                Err(KernelError::Unclear { kernel: self.table.kernel.clone(), questions })
            };
        };
        if let Some((kernel, text)) = form.converter(side == 1) {
            let converted = plan.add_scratch(bytes);
            let args = vec![Arg::Buffer(slot), Arg::Buffer(converted), Arg::Int(layout.pixels() as i32)];
            let shape = Grid { global: [layout.pixels().next_multiple_of(256), 1], local: None };
            steps.push(Step::Launch(Launch { kernel, args, shape }));
            *converters += &text;
            slot = converted;
        }
        if self.table.declared[n].kind == Kind::Image {
            if !matches!(form, Form::Gray | Form::Rgba | Form::Float | Form::Float4) {
                let row = self.table.setting(["in-format", "out-format"][side]);
                return Err(self.refuse(row, "an image2d_t holds gray, rgba, float or float4".into()));
            }
            plan.images.push(Image {
                size: [layout.width as usize, layout.height as usize],
                channels: form.channels(),
                holds_floats: matches!(form, Form::Float | Form::Float4),
                gives_integers: self.table.habits.integer_images[side],
            });
            let image = Slot::Image(plan.images.len() - 1);
            let (from, to) = if side == 0 { (slot, image) } else { (image, slot) };
            steps.insert(if side == 0 { steps.len() } else { 0 }, Step::Copy { from, to, bytes });
            slot = image;
        }
        Ok((slot, steps))
    }

    fn argument(
        &self,
        argument: &Argument,
        value: &str,
        ends: [Slot; 2],
        local: Option<[usize; 2]>,
        plan: &mut Plan,
    ) -> Result<Arg, String> {
        let lookup = &|name: &str| self.variable(name, local);
        let binding = Binding::of(value);
        let end = match binding {
            Binding::Input => Some(ends[0]),
            Binding::Output | Binding::InPlace => Some(ends[1]),
            Binding::Scratch(_) | Binding::Written(_) => None,
        };
        match (argument.kind, end, argument.element) {
            (_, Some(_), _) if !argument.is_memory() => {
                Err("a picture goes to a global or constant pointer, or to an image2d_t".into())
            }
            (_, Some(_), _) if binding != Binding::Input && argument.is_read_only => {
                Err("the kernel cannot write to it. Are input and output swapped?".into())
            }
            (kind, Some(slot), _) if (kind == Kind::Image) != matches!(slot, Slot::Image(_)) => {
                Err("a picture is passed either as an image or as a buffer, not as both".into())
            }
            (Kind::Image, Some(_), _) if binding == Binding::Input && !argument.is_read_only => {
                Err("the kernel cannot read from it. Are input and output swapped?".into())
            }
            (_, Some(slot), _) => Ok(Arg::Buffer(slot)),
            (Kind::Image, ..) => Err("an image2d_t is the input or the output".into()),
            (Kind::Sampler, ..) => values::sampling(value).map(Arg::Sampler),
            (Kind::Local, ..) => values::room(value, argument.element_bytes(), lookup).map(Arg::Local),
            (Kind::Global | Kind::Constant, ..) if let Binding::Scratch(count) = binding => {
                let bytes = values::room(count.unwrap_or("width*height"), argument.element_bytes(), lookup)?;
                let buffer = plan.add_scratch(bytes);
                plan.steps.push(Step::Fill { buffer, bytes, value: 0 });
                Ok(Arg::Buffer(buffer))
            }
            (Kind::Value, _, Some(element)) => {
                let bytes = values::elements(value, element, lookup)?;
                if bytes.len() > element.bytes() {
                    return Err("it is one value, not a list".into());
                }
                plan.values.push(bytes);
                Ok(Arg::Value(plan.values.len() - 1))
            }
            (_, _, Some(element)) => {
                plan.constants.push(values::elements(value, element, lookup)?);
                Ok(Arg::Buffer(Slot::Constant(plan.constants.len() - 1)))
            }
            (.., None) => Err("clscope cannot fill in a struct: point to numbers instead, or give it \
                               `scratch` and a number of bytes"
                .into()),
        }
    }
}
