//! Fills in the rows of a table that neither the op nor the file has given, or says why it cannot.

use super::binding::Binding;
use super::expression::number;
use super::form::Form;
use super::names::{self, Measure, Side};
use super::signature::{Argument, Kind};
use super::table::{Origin, Row, Table};
use super::usage::Usage;

/// A value, or the question to ask.
type Guess = Result<String, String>;

pub struct Inference<'a> {
    pub table: &'a mut Table,
    pub usage: Usage<'a>,
}

fn settle(row: &mut Row, guess: Guess) {
    if row.origin == Origin::Unset {
        (row.value, row.origin) = match guess {
            Ok(value) => (value, Origin::Inferred),
            Err(question) => (String::new(), Origin::Unclear(question)),
        };
    }
}

impl Inference<'_> {
    pub fn complete(mut self) {
        self.pictures();
        for (key, side) in [("in-format", Side::Input), ("out-format", Side::Output)] {
            self.set(key, self.format(side));
        }
        self.set("out-size", Ok("width x height".into()));
        for n in 0..self.table.declared.len() {
            if let Some(guess) = self.argument(n) {
                settle(&mut self.table.arguments[n], guess);
            }
        }
        self.controls();
        self.set("global", self.global());
        self.set("local", self.local());
    }

    fn set(&mut self, key: &str, guess: Guess) {
        for row in self.table.settings.iter_mut().filter(|row| row.key == key) {
            settle(row, guess.clone());
        }
    }

    /// The only open argument that fits, or the only one that a test leaves. What the code does counts for
    /// more than what the names say.
    fn only(&self, fits: &dyn Fn(&Argument) -> bool, tests: &[&dyn Fn(&Argument) -> bool]) -> Option<usize> {
        let Table { declared, arguments, .. } = &*self.table;
        let mut left: Vec<_> = (0..declared.len())
            .filter(|&n| {
                declared[n].is_memory() && arguments[n].origin == Origin::Unset && fits(&declared[n])
            })
            .collect();
        for test in tests {
            if left.iter().any(|&n| test(&declared[n])) {
                left.retain(|&n| test(&declared[n]));
            }
        }
        (left.len() == 1).then(|| left[0])
    }

    fn pictures(&mut self) {
        let is_named = |side| move |argument: &Argument| names::side(&argument.name) == Some(side);
        if self.table.ends()[1].is_none()
            && let Some(n) = self.only(
                &|argument| !argument.is_read_only,
                &[&|argument| self.usage.writes(&argument.name), &is_named(Side::Output)],
            )
        {
            let is_alone = self
                .table
                .declared
                .iter()
                .filter(|argument| argument.is_memory() && !names::is_table(&argument.name))
                .count()
                == 1;
            let in_place = is_alone
                && self.table.declared[n].kind == Kind::Global
                && !names::is_table(&self.table.declared[n].name);
            settle(
                &mut self.table.arguments[n],
                Ok(if in_place { Binding::InPlace } else { Binding::Output }.to_string()),
            );
        }
        if self.table.ends()[0].is_none()
            && let Some(n) = self.only(
                &|argument| !names::is_table(&argument.name) && !self.usage.writes(&argument.name),
                &[&is_named(Side::Input), &|argument| argument.kind != Kind::Constant],
            )
        {
            settle(&mut self.table.arguments[n], Ok(Binding::Input.to_string()));
        }
    }

    fn end(&self, side: Side) -> Option<&Argument> {
        self.table.ends()[side as usize].map(|n| &self.table.declared[n])
    }

    /// A name that begins with a picture's own, such as `b_step`, says `out_step` or `in_step`.
    fn plain_name(&self, name: &str) -> String {
        let renamed = [(Side::Output, "out"), (Side::Input, "in")].into_iter().find_map(|(side, word)| {
            let rest = name.strip_prefix(&self.end(side)?.name)?;
            let is_apart = rest.starts_with(|c: char| c == '_' || c.is_ascii_uppercase());
            (is_apart && names::measure(rest).is_some()).then(|| format!("{word}_{rest}"))
        });
        renamed.unwrap_or(name.into())
    }

    fn count_of(&self, measure: Measure) -> usize {
        self.table
            .declared
            .iter()
            .filter(|it| names::measure(&self.plain_name(&it.name)) == Some(measure))
            .count()
    }

    fn form(&self, side: Side) -> Option<Form> {
        Form::named(&self.table.setting(["in-format", "out-format"][side as usize]).value)
    }

    fn format(&self, side: Side) -> Guess {
        let open = || Ok(["any", "same"][side as usize].into());
        let Some(argument) = self.end(side) else { return open() };
        let named = names::form(&argument.name).or(names::conversion(&self.table.kernel)[side as usize]);
        let strides_by = |factor| self.usage.strides_by(&argument.name, factor);
        let has_channels = self.count_of(Measure::Channels) > 0;
        let form = match (argument.element.map(|element| (element.scalar, element.lanes)), named) {
            _ if argument.kind == Kind::Image => Form::Rgba,
            (Some(("float", 1)), _) if !strides_by("3") && !strides_by("4") => Form::Float,
            (Some(("float", 3 | 4)), _) => Form::Float4,
            (Some(("float", 2)), _) if side == Side::Output => Form::Weights,
            (Some(("uchar" | "char" | "uint", _)), Some(yuv @ Form::Yuv(_))) => yuv,
            (Some(("uchar", 3 | 4)), None | Some(Form::Rgb | Form::Rgba)) => Form::Rgba,
            (Some(("uint", 1)), Some(Form::Rgba)) => Form::Rgba,
            (Some(("uchar" | "char", 1 | 4 | 8 | 16)), Some(named)) => named,
            (Some(("uchar" | "char", 1)), _) if has_channels => return open(),
            (Some(("uchar" | "char", 1)), _) if strides_by("3") => Form::Rgb,
            (Some(("uchar" | "char", 1)), _) if !strides_by("4") => Form::Gray,
            _ => {
                let more = if side == Side::Input { "yuyv, uyvy, nv12 or i420" } else { "weights or same" };
                return Err(format!(
                    "say which pixels `{} {}` holds: gray, rgb, rgba, float, float4, {more}",
                    argument.declared, argument.name
                ));
            }
        };
        Ok(form.name().into())
    }

    /// None for a number that means nothing to clscope.
    fn argument(&self, n: usize) -> Option<Guess> {
        let argument = &self.table.declared[n];
        Some(match argument.kind {
            Kind::Value => return self.measure(n).map(Ok),
            Kind::Sampler => Ok("nearest edge".into()),
            Kind::Local => self.tile(argument),
            Kind::Image => Err("say whether it is the input or the output".into()),
            _ if argument.is_read_only => Err("give it `input`, or list its numbers, as in 1 2 1".into()),
            _ => Err("give it `input`, `output`, `in-place`, or `scratch` and a number of elements".into()),
        })
    }

    fn measure(&self, n: usize) -> Option<String> {
        let Argument { name, element, .. } = &self.table.declared[n];
        let (name, element) = (&self.plain_name(name), element.filter(|element| !element.is_float())?);
        let prefix = |side| if side == Some(Side::Output) { "out_" } else { "" };
        let out = prefix(names::side(name));
        if element.lanes > 1 {
            return (element.lanes == 2 && names::is_size(name)).then(|| format!("{out}width, {out}height"));
        }
        let has = |measure| self.count_of(measure) > 0;
        Some(match names::measure(name)? {
            Measure::Width => format!("{out}width"),
            Measure::Height => format!("{out}height"),
            Measure::Channels => format!("{out}channels"),
            // Beside a width, or in a grid, a `size` is more likely a filter's.
            Measure::Count if has(Measure::Width) || self.usage.uses_dimension("1") => return None,
            Measure::Count => self.items().join("*"),
            // Alone, an `offset` is more likely a level to add.
            Measure::Offset if names::side(name).is_none() && !has(Measure::Step) => return None,
            Measure::Offset => "0".into(),
            Measure::Step => {
                // OpenCV puts each step after its pointer.
                let before = (0..n).rfind(|&n| self.table.declared[n].is_memory());
                let follows_output = self.count_of(Measure::Step) > 1 && before == self.table.ends()[1];
                let side =
                    names::side(name).unwrap_or(if follows_output { Side::Output } else { Side::Input });
                let unit =
                    self.end(side).filter(|_| !names::counts_bytes(name)).map_or(1, Argument::element_bytes);
                format!(
                    "{}step{}",
                    prefix(Some(side)),
                    if unit > 1 { format!("/{unit}") } else { String::new() }
                )
            }
        })
    }

    /// The elements of a tile that holds a work-group's pixels and their neighbours.
    fn tile(&self, argument: &Argument) -> Guess {
        if argument.element.is_none() {
            return Err("give its size in bytes, as in local_x*local_y*8".into());
        }
        let values =
            self.table.declared.iter().filter(|other| other.kind == Kind::Value).map(|other| &other.name);
        let radius =
            values.chain(itertools::sorted(self.table.macros.keys())).find(|name| names::is_radius(name));
        let margin = radius.map_or(self.usage.margin().to_string(), |radius| format!("2*{radius}"));
        let side = |name: &str| if margin == "0" { name.into() } else { format!("({name}+{margin})") };
        let is_interleaved = argument.element.is_some_and(|element| element.lanes == 1)
            && self.form(Side::Input).is_none_or(|form| form.channels() > 1);
        Ok(format!(
            "{}*{}{}",
            side("local_x"),
            side("local_y"),
            if is_interleaved { "*channels" } else { "" }
        ))
    }

    /// Numbers that are left become controls, unless some of them may be the picture's size.
    fn controls(&mut self) {
        let Table { declared, arguments, habits, .. } = &mut *self.table;
        let is_measure = |row: &Row| ["width", "height", "step"].iter().any(|word| row.value.contains(word));
        let sizes: Vec<_> = declared
            .iter()
            .zip(&*arguments)
            .filter(|(argument, row)| argument.kind == Kind::Value && is_measure(row))
            .collect();
        habits.checks_bounds |= sizes.iter().any(|(argument, _)| self.usage.compares(&argument.name));
        habits.shares_memory |= declared.iter().any(|argument| argument.kind == Kind::Local);
        let lacks_size = sizes.is_empty()
            && !self.usage.mentions(&["get_global_size"])
            && declared.iter().all(|argument| argument.kind != Kind::Image);
        let in_grid = self.usage.uses_dimension("1");
        for (argument, row) in
            declared.iter().zip(arguments).filter(|(argument, _)| argument.kind == Kind::Value)
        {
            let is_whole = argument.element.is_some_and(|element| !element.is_float());
            if is_whole && lacks_size && (in_grid || self.usage.bounds_an_id(&argument.name)) {
                settle(row, Err("give it width, height, width*height, step, or a number".into()));
            } else if row.origin == Origin::Unset {
                row.value = "1".into();
            }
            let is_free =
                row.origin != Origin::Inferred && argument.element.is_some_and(|element| element.lanes == 1);
            row.control = (is_free && number(&row.value).is_some()).then_some(is_whole);
        }
    }

    /// The work-items along a row, and the rows.
    fn items(&self) -> [String; 2] {
        let out = if self.table.setting("out-size").origin == Origin::Inferred { "" } else { "out_" };
        let pixels = |side| Some(self.end(side)?.element_bytes() / self.form(side)?.pixel_bytes());
        // Packed YUV is converted in pairs of pixels, which are four bytes.
        let in_pairs = self.form(Side::Input).is_some_and(|form| form.pixel_bytes() == 2)
            && self.end(Side::Input).is_some_and(|input| self.usage.strides_by(&input.name, "4"))
            && self.end(Side::Output).is_some_and(|output| {
                ["2", "6", "8"].iter().any(|factor| self.usage.strides_by(&output.name, factor))
            });
        let each = [pixels(Side::Input), pixels(Side::Output), in_pairs.then_some(2)]
            .into_iter()
            .flatten()
            .fold(1, usize::max);
        [
            format!("{out}width{}", if each > 1 { format!("/{each}") } else { String::new() }),
            format!("{out}height"),
        ]
    }

    fn global(&self) -> Guess {
        match ["0", "1", "2"].map(|dimension| self.usage.uses_dimension(dimension)) {
            [.., true] => Err("the kernel uses a third dimension, and launches have two: give a size such \
                               as width x height"
                .into()),
            [_, true, _] => Ok(self.items().join(" x ")),
            [true, ..] if self.takes_lines() => Err("say whether a work-item takes a pixel (width*height), \
                                                     a row (height) or a column (width)"
                .into()),
            [true, ..] => Ok(self.items().join("*")),
            _ => Err("the kernel never calls get_global_id with a number: give a size such as width x \
                      height, or 1"
                .into()),
        }
    }

    /// Whether it compares its number with the width or the height, rather than with their product.
    fn takes_lines(&self) -> bool {
        let mut rows = self.table.declared.iter().zip(&self.table.arguments);
        rows.any(|(argument, row)| {
            ["width", "height"].contains(&&*row.value) && self.usage.bounds_an_id(&argument.name)
        })
    }

    fn local(&self) -> Guess {
        let declares_tile = self.usage.mentions(&["local", "__local"])
            && self.table.declared.iter().all(|argument| argument.kind != Kind::Local);
        match self.table.habits.required_group {
            Some([x, y]) => Ok(format!("{x}x{y}")),
            None if declares_tile => Err("the kernel has local memory of a fixed size: give the work-group \
                                          size that it was written for, such as 16x16"
                .into()),
            None => Ok("auto".into()),
        }
    }
}
