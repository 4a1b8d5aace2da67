//! Starting points: the examples, and a built-in op as a kernel file that runs as it is.

use super::KernelError;
use super::preprocess::{Options, Unit};
use super::signature::{ParsedSource, Type};
use super::source::DEFAULT_MARK;
use crate::ops::plan::{Arg, Launch, LocalSize, Plan, Slot, Step, Target};
use crate::ops::{Chain, OpError, OpSpec, resolve};
use crate::picture::{Format, Layout};

/// Each with its file name.
pub const EXAMPLES: [(&str, &str); 3] = [
    ("sharpen.cl", include_str!("../../../assets/examples/sharpen.cl")),
    ("tiled_blur.cl", include_str!("../../../assets/examples/tiled_blur.cl")),
    ("yuyv_to_rgb.cl", include_str!("../../../assets/examples/yuyv_to_rgb.cl")),
];

/// A side that every op's share of a work-item divides.
const SIDE: usize = 3_840;

/// The kernel that `op` runs on pictures of `format`, with comments that bind it.
pub fn copy_of_built_in(op: &OpSpec, format: Format, is_gpu: bool) -> Result<String, OpError> {
    let refuse = |why| OpError::from(KernelError::Copy { op: op.to_string(), why });
    let plan_for = |height: usize| {
        let layout = Layout { format, width: SIDE as u32, height: height as u32 };
        let stage = resolve(&Chain(vec![op.clone()]), layout, false)?.pop().filter(|stage| !stage.inserted);
        let stage = stage.ok_or_else(|| refuse("it does nothing to this input"))?;
        let plan =
            stage.plan(&Target { is_gpu, max_work_group: 1, max_sides: [1, 1], local: LocalSize::Driver })?;
        match &plan.steps[..] {
            _ if plan.passes_input_on => Err(refuse("it writes nothing")),
            _ if stage.output.width != layout.width || stage.output.height != layout.height => {
                Err(refuse("it has tables for one picture size"))
            }
            [Step::Launch(launch)] => Ok((launch.clone(), stage, plan)),
            _ => Err(refuse("it takes several launches")),
        }
    };
    let ((launch, stage, plan), (taller, ..)) = (plan_for(SIDE)?, plan_for(2 * SIDE)?);
    let [columns, rows] = launch.shape.global;
    let global = if taller.shape.global[0] == columns {
        format!("{} x {}", share("width", columns, SIDE), share("height", rows, SIDE))
    } else {
        share("width*height", columns, SIDE * SIDE)
    };
    let settings = [
        ("name", launch.kernel.clone()),
        ("in-format", stage.input.format.to_string()),
        ("out-format", stage.output.format.to_string()),
        ("global", global),
        ("options", plan.options.clone()),
    ];
    let arguments = arguments(&plan, &launch).ok_or_else(|| refuse("it has tables of structs"))?;
    let settings = settings.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(arguments);
    let header: String = settings.map(|(key, value)| format!("{DEFAULT_MARK} {key}={value}\n")).collect();
    Ok(format!(
        "// A copy of the built-in op `{op}`. The kernel `{}` is near the end.\n{header}\n{}",
        launch.kernel, plan.source
    ))
}

/// The expression for `part` of every `whole` of something.
fn share(of: &str, part: usize, whole: usize) -> String {
    let (mut common, mut rest) = (whole, part);
    while rest > 0 {
        (common, rest) = (rest, common % rest);
    }
    let scale = |sign, by: usize| if by > common { format!("{sign}{}", by / common) } else { String::new() };
    format!("{of}{}{}", scale('*', part), scale('/', whole))
}

/// The values of the arguments that are not bound by their names.
fn arguments(plan: &Plan, launch: &Launch) -> Option<Vec<(String, String)>> {
    let unit = Unit::new(&plan.source, &Options::parse(&plan.options), None);
    let program = ParsedSource::new(&unit);
    let declared =
        program.arguments(program.functions.iter().find(|function| function.name == launch.kernel)?).ok()?;
    let mut values = Vec::new();
    for (argument, arg) in declared
        .into_iter()
        .zip(&launch.args)
        .filter(|(argument, _)| !["width", "height"].contains(&&*argument.name))
    {
        let value = match *arg {
            Arg::Buffer(Slot::Constant(table)) => list(&plan.constants[table], argument.element?),
            Arg::Int(value) => value.to_string(),
            Arg::Float(value) => value.to_string(),
            _ => continue,
        };
        values.push((argument.name, value));
    }
    Some(values)
}

/// A table of scalars, as it is written in an op.
fn list(bytes: &[u8], kind: Type) -> String {
    fn all<T: bytemuck::Pod + std::fmt::Display>(bytes: &[u8]) -> String {
        itertools::join(bytemuck::pod_collect_to_vec::<u8, T>(bytes), " ")
    }
    match (kind.scalar, kind.scalar_bytes) {
        ("float", _) => all::<f32>(bytes),
        ("double", _) => all::<f64>(bytes),
        ("uchar", _) => all::<u8>(bytes),
        ("ushort", _) => all::<u16>(bytes),
        ("uint", _) => all::<u32>(bytes),
        ("ulong", _) => all::<u64>(bytes),
        (_, 1) => all::<i8>(bytes),
        (_, 2) => all::<i16>(bytes),
        (_, 4) => all::<i32>(bytes),
        _ => all::<i64>(bytes),
    }
}
