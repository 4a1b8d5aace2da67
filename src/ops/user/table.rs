//! What every argument and setting of a kernel gets, and where that comes from.

use std::collections::{HashMap, HashSet};

use super::binding::Binding;
use super::infer::Inference;
use super::preprocess::{Options, Unit};
use super::signature::{Argument, Function, ParsedSource};
use super::usage::Usage;
use super::{KernelError, SETTINGS, Source, setting_named};
use crate::ops::OpSpec;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// In the op.
    Given,
    /// In a comment of the file.
    File,
    /// From types, names and the kernel's body.
    Inferred,
    /// A number that nothing says anything about.
    Unset,
    /// It must be given. This says what is wanted.
    Unclear(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The parameter of the op that sets it.
    pub key: String,
    /// An argument's type, or what a setting is for.
    pub about: String,
    /// As it would be written in the op.
    pub value: String,
    pub origin: Origin,
    /// For a number that is the user's to turn, whether it is whole.
    pub control: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub kernel: String,
    pub settings: Vec<Row>,
    /// A row for each of `declared`.
    pub arguments: Vec<Row>,
    pub(super) declared: Vec<Argument>,
    pub(super) macros: HashMap<String, f64>,
    pub(super) habits: Habits,
    /// The keys in the file's comments that none of its kernels takes.
    pub(super) stray_defaults: Vec<String>,
}

/// What the kernel's code requires of a launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Habits {
    pub required_group: Option<[usize; 2]>,
    pub shares_memory: bool,
    /// Work-items beyond the picture do no harm.
    pub checks_bounds: bool,
    /// Whether its input and its output image hold integers, rather than levels from 0 to 1.
    pub integer_images: [bool; 2],
}

impl Table {
    /// The kernels in a file, with the op's build options.
    #[cfg(feature = "gui")]
    pub fn kernels(spec: &OpSpec, source: &Source) -> Vec<String> {
        let unit = unit_of(spec, source);
        ParsedSource::new(&unit)
            .kernels(kernel_names(source))
            .iter()
            .map(|kernel| kernel.name.into())
            .collect()
    }

    pub fn read(spec: &OpSpec, source: &Source) -> Result<Self, KernelError> {
        let unit = unit_of(spec, source);
        let program = ParsedSource::new(&unit);
        let kernels = program.kernels(kernel_names(source));
        let arguments =
            |kernel: &Function| match source.description.as_ref().and_then(|it| it.parameters(kernel.name)) {
                Some(parameters) => program.arguments_as_told(kernel, parameters),
                None => program.arguments(kernel),
            };
        let kernel = match (source.stated(spec, "name"), &kernels[..]) {
            (_, []) => return Err(KernelError::NoKernel(source.name())),
            (None, [only]) => Some(only),
            (name, all) => all.iter().find(|kernel| Some(kernel.name) == name),
        };
        let kernel = kernel.ok_or_else(|| KernelError::WhichKernel {
            file: source.name(),
            kernels: itertools::join(kernels.iter().map(|kernel| kernel.name), ", "),
        })?;
        let declared = arguments(kernel)
            .map_err(|(offset, problem)| KernelError::Text { place: source.place(offset), problem })?;
        let stated = |key: String, about: &str| {
            let given = spec.get(&key).map(|value| (value, Origin::Given));
            let (value, origin) = given
                .or(source.default(&key).map(|value| (value, Origin::File)))
                .unwrap_or(("", Origin::Unset));
            let value = if key.ends_with("-format") { value.to_lowercase() } else { value.into() };
            Row { value, key, about: about.into(), origin, control: None }
        };
        let key = |name: &str| if is_setting(name) { format!("arg.{name}") } else { name.into() };
        let every_argument = kernels.iter().flat_map(arguments).flatten();
        let known: HashSet<String> = every_argument.map(|argument| key(&argument.name)).collect();
        let defaults = source.defaults.iter().map(|default| default.0.clone());
        let usage = Usage::new(&unit, &program, kernel);
        let mut table = Self {
            kernel: kernel.name.into(),
            settings: SETTINGS[2..].iter().map(|&(name, help)| stated(name.into(), help)).collect(),
            arguments: declared
                .iter()
                .map(|argument| stated(key(&argument.name), &argument.declared))
                .collect(),
            declared,
            macros: unit.numbers(),
            stray_defaults: defaults.filter(|key| !is_setting(key) && !known.contains(key)).collect(),
            habits: Habits {
                required_group: program.required_group(kernel),
                shares_memory: usage.shares_memory(),
                checks_bounds: usage.checks_image_size(),
                integer_images: [usage.mentions(&["read_imageui"]), usage.mentions(&["write_imageui"])],
            },
        };
        Inference { table: &mut table, usage }.complete();
        Ok(table)
    }

    /// The op's parameters that mean nothing to this kernel.
    pub fn strangers<'a>(&self, spec: &'a OpSpec) -> Vec<&'a str> {
        let keys = spec.params.iter().map(|(key, _)| &**key);
        keys.filter(|key| !is_setting(key) && !self.arguments.iter().any(|row| row.key == *key)).collect()
    }

    /// Fails unless every row has a value and every parameter a row.
    pub(super) fn check(&self, spec: &OpSpec) -> Result<(), KernelError> {
        let kernel = self.kernel.clone();
        if let Some(&key) = self.strangers(spec).first() {
            return Err(KernelError::UnknownKey { kernel, key: key.into(), valid: self.keys() });
        }
        let open = self.arguments.iter().chain(&self.settings).filter_map(|row| match &row.origin {
            Origin::Unclear(question) => Some(format!("  {}: {question}", row.key)),
            _ => None,
        });
        let questions = itertools::join(open, "\n");
        if questions.is_empty() { Ok(()) } else { Err(KernelError::Unclear { kernel, questions }) }
    }

    /// All that can be set, as a list for people.
    pub(super) fn keys(&self) -> String {
        itertools::join(
            self.arguments.iter().map(|row| &*row.key).chain(SETTINGS.map(|setting| setting.0)),
            ", ",
        )
    }

    pub(super) fn setting(&self, key: &str) -> &Row {
        self.settings.iter().find(|row| row.key == key).expect("every setting has a row")
    }

    /// The argument that the input, and the one that the output, goes through.
    pub(super) fn ends(&self) -> [Option<usize>; 2] {
        [Binding::Input, Binding::Output].map(|end| {
            let is_end = |n: usize| [end, Binding::InPlace].contains(&Binding::of(&self.arguments[n].value));
            (0..self.declared.len()).find(|&n| self.declared[n].is_memory() && is_end(n))
        })
    }

    /// What each argument gets, as it would be written in the op.
    pub(super) fn bindings(&self) -> String {
        let settings = ["in-format", "out-format", "global"].map(|key| self.setting(key));
        itertools::join(
            self.arguments.iter().chain(settings).map(|row| format!("{}={}", row.key, row.value)),
            ", ",
        )
    }
}

fn unit_of<'a>(spec: &'a OpSpec, source: &'a Source) -> Unit<'a> {
    let branches = source.description.as_ref().map(|it| &it.branches);
    Unit::new(&source.text, &Options::parse(source.options(spec)), branches)
}

fn kernel_names(source: &Source) -> Option<Vec<&str>> {
    source.description.as_ref().map(|it| it.kernels.iter().map(|(name, _)| name.as_str()).collect())
}

fn is_setting(name: &str) -> bool {
    setting_named(name).is_some()
}
