//! From a chain and an input layout to the stages that run: conversions put in, per-pixel ops merged.

use std::sync::Arc;

use super::kind::{Takes, Values};
use super::pixel::{self, PixelRun};
use super::plan::{Plan, Target};
use super::user::{KernelError, UserOp};
use super::{Chain, Op, OpError, OpKind, OpSpec, yuv};
use crate::picture::{Format, Layout, View};

/// One step of a pipeline, fixed to its input.
#[derive(Clone)]
pub struct Stage {
    /// The op as the user wrote it. Merged ops are joined by `+`.
    pub label: String,
    pub input: Layout,
    pub output: Layout,
    /// A conversion that the chain needs and does not name.
    pub inserted: bool,
    work: Work,
}

#[derive(Clone)]
enum Work {
    BuiltIn(Arc<dyn Op>),
    User(Arc<UserOp>),
}

impl Stage {
    pub fn plan(&self, target: &Target) -> Result<Plan, OpError> {
        match &self.work {
            Work::BuiltIn(op) => Ok(op.plan(self.input, target)),
            Work::User(op) => Ok(op.plan(target)?),
        }
    }

    /// Runs the stage on the CPU. `output` has room for the output layout, and may hold anything.
    pub fn reference(&self, input: &[u8], output: &mut [u8]) -> Result<(), OpError> {
        let Work::BuiltIn(op) = &self.work else {
            return Err(KernelError::NoReference(self.label.clone()).into());
        };
        let data = &input[..input.len().min(self.input.bytes())];
        op.reference(View { layout: self.input, data }, &mut output[..self.output.bytes()]);
        Ok(())
    }
}

/// The stages that carry out `chain`. An op that would convert a format to itself has none.
pub fn resolve(chain: &Chain, input: Layout, fuse: bool) -> Result<Vec<Stage>, OpError> {
    let mut stages = Stages { list: Vec::new(), layout: input };
    if input.format.is_yuv()
        && chain.0.first().is_none_or(|first| first.name != yuv::YUV.name && !first.is_kernel())
    {
        stages.push(&OpSpec::new(&yuv::YUV), true)?;
    }
    for spec in &chain.0 {
        if spec.is_kernel() {
            stages.push_kernel(spec)?;
            continue;
        }
        if let Some(conversion) = conversion(spec.kind()?, stages.layout.format)? {
            stages.push(&OpSpec::new(conversion), true)?;
        }
        stages.push(spec, false)?;
    }
    Ok(if fuse { merge_per_pixel(stages.list) } else { stages.list })
}

/// The first op that cannot take what comes before it, and why.
pub fn misplaced(chain: &Chain, input: Layout) -> Option<(usize, OpError)> {
    let failure = |count: usize| resolve(&Chain(chain.0[..count].to_vec()), input, false).err();
    failure(chain.0.len())
        .filter(|error| matches!(error, OpError::NotYuv(_) | OpError::NotAPicture { .. }))?;
    (0..chain.0.len()).find_map(|index| Some((index, failure(index + 1)?)))
}

struct Stages {
    list: Vec<Stage>,
    /// What the last stage gives.
    layout: Layout,
}

impl Stages {
    fn push(&mut self, spec: &OpSpec, inserted: bool) -> Result<(), OpError> {
        let op = Values::check(spec)?.build()?;
        let input = self.layout;
        if !op.pixel_step().is_some_and(|step| step.changes_nothing(input.format)) {
            self.layout = op.output(input);
            self.list.push(Stage {
                label: spec.to_string(),
                input,
                output: self.layout,
                inserted,
                work: Work::BuiltIn(op.into()),
            });
        }
        Ok(())
    }

    fn push_kernel(&mut self, spec: &OpSpec) -> Result<(), OpError> {
        let op = UserOp::new(spec, self.layout)?;
        while self.layout != op.input {
            let conversion = match self.layout.format {
                format @ (Format::Weights | Format::Points) => {
                    return Err(OpError::NotAPicture { op: super::user::NAME, format });
                }
                Format::Gray => &pixel::RGB,
                Format::Rgb => &pixel::GRAY,
                _ => &yuv::YUV,
            };
            self.push(&OpSpec::new(conversion), true)?;
        }
        let (label, input, output) = (spec.label(), op.input, op.output);
        self.layout = output;
        self.list.push(Stage { label, input, output, inserted: false, work: Work::User(Arc::new(op)) });
        Ok(())
    }
}

/// The op that must come first for `kind` to work on `format`.
fn conversion(kind: &OpKind, format: Format) -> Result<Option<&'static OpKind>, OpError> {
    match (kind.takes, format) {
        (Takes::Anything, _) => Ok(None),
        (Takes::Yuv, _) if !format.is_yuv() => Err(OpError::NotYuv(format)),
        (_, Format::Weights | Format::Points) => Err(OpError::NotAPicture { op: kind.name, format }),
        (Takes::Gray, Format::Rgb) => Ok(Some(&pixel::GRAY)),
        (Takes::Rgb, Format::Gray) => Ok(Some(&pixel::RGB)),
        _ => Ok(None),
    }
}

fn merge_per_pixel(stages: Vec<Stage>) -> Vec<Stage> {
    let mut merged: Vec<Stage> = Vec::new();
    let mut run = Vec::new();
    for stage in stages {
        let step = if let Work::BuiltIn(op) = &stage.work { op.pixel_step() } else { None };
        match step {
            Some(step) => run.push(step),
            None => run.clear(),
        }
        match merged.last_mut() {
            Some(last) if run.len() > 1 => {
                last.label = format!("{}+{}", last.label, stage.label);
                last.output = stage.output;
                last.inserted &= stage.inserted;
                last.work = Work::BuiltIn(Arc::new(PixelRun(run.clone())));
            }
            _ => merged.push(stage),
        }
        if run.len() == pixel::MAX_RUN {
            run.clear();
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stages' labels, with inserted ones in brackets.
    fn labels(chain: &str, format: Format, fuse: bool) -> Result<String, OpError> {
        let stages = resolve(&chain.parse()?, Layout::new(format, 8, 8).unwrap(), fuse)?;
        let label = |s: &Stage| if s.inserted { format!("({})", s.label) } else { s.label.clone() };
        Ok(stages.iter().map(label).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn conversions_appear_only_where_needed() {
        assert_eq!(labels("", Format::Nv12, false).unwrap(), "(yuv)");
        assert_eq!(labels("yuv:variant=clamp,box", Format::Yuyv, false).unwrap(), "yuv:variant=clamp box");
        assert_eq!(labels("gray,box", Format::Gray, false).unwrap(), "box");
        assert_eq!(
            labels("equalize,edge-weights", Format::Rgb, false).unwrap(),
            "(gray) equalize (rgb) edge-weights"
        );
        assert!(matches!(
            labels("fast,null,box", Format::Gray, false),
            Err(OpError::NotAPicture { op: "box", .. })
        ));
        assert_eq!(labels("yuv", Format::Rgb, false), Err(OpError::NotYuv(Format::Rgb)));
    }

    #[test]
    fn only_neighbouring_per_pixel_ops_merge() {
        let merged = labels("gray,box,threshold,rgb,null,gray", Format::Yuyv, true);
        assert_eq!(merged.unwrap(), "yuv+gray box threshold+rgb null gray");
    }
}
