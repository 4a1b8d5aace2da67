//! The arguments that describe a pipeline.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;

use crate::engine::{Settings, Strategy};

use crate::pipeline_file::{PipelineFile, scenario};
use crate::source::SourceSpec;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Pipeline")]
pub struct PipelineArgs {
    /// scene[:WxH[:FORMAT]], camera[:N], or the path of an image, folder or video
    #[arg(long, value_name = "SOURCE", allow_hyphen_values = true)]
    pub source: Option<OsString>,
    /// The chain, such as 'gray,gaussian:size=5,dilate:shape=ellipse:size=5'; `clscope ops` lists them
    #[arg(long, value_name = "OPS")]
    pub ops: Option<String>,
    /// An index, part of a device's or platform's name, or `reference` for plain CPU code [default: the
    /// first GPU, else the first device]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// How the host drives the device: naive, opencv or tuned [default: tuned]
    #[arg(long, value_name = "NAME")]
    strategy: Option<String>,
    /// Change switches of the strategy: context, program, kernel, buffers, transfer, residency, sync, local,
    /// fuse
    #[arg(long, value_name = "SWITCH=VALUE", num_args = 1..)]
    set: Vec<String>,
    /// Decode N frames first, into the transfer's own memory, and loop them
    #[arg(
        long,
        value_name = "N",
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Settings::MAX_PRELOAD_FRAMES))
    )]
    preload: Option<u32>,
    /// Start from a scenario: kernel-objects, tiny-work-groups, slower-than-cpu, slow-yuv or sync-every-call
    #[arg(long, value_name = "NAME", conflicts_with = "pipeline_file")]
    scenario: Option<String>,
    /// Start from a pipeline file
    #[arg(long = "pipeline", value_name = "FILE.toml")]
    pub pipeline_file: Option<PathBuf>,
    /// Apply the scenario's or pipeline file's own fix
    #[arg(long)]
    fixed: bool,
}

impl PipelineArgs {
    /// The scenario, if it exists only as a lifted launch.
    #[cfg(feature = "gui")]
    pub fn lifted_example(&self) -> Option<&'static crate::lifted::Example> {
        self.scenario
            .as_deref()
            .filter(|name| scenario(name).is_err())
            .and_then(crate::lifted::Example::named)
    }

    /// `--device`, if nothing else is given.
    pub fn only_device(&self) -> Option<Option<String>> {
        (*self == Self { device: self.device.clone(), ..Self::default() }).then(|| self.device.clone())
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        Ok(self.file()?.settings)
    }

    /// The files that a run of `settings` reads.
    pub fn inputs(&self, settings: &Settings) -> Vec<PathBuf> {
        let mut inputs = settings.source.files();
        for op in &settings.ops.0 {
            if let Some(file) = op.file() {
                inputs.extend(op.source().map_or(vec![file.into()], |source| source.files.clone()));
            }
        }
        inputs.extend(self.pipeline_file.clone());
        inputs
    }

    /// The scenario or pipeline file, if one is named, with the other arguments on top.
    pub fn file(&self) -> anyhow::Result<PipelineFile> {
        let mut file = match (&self.scenario, &self.pipeline_file) {
            (Some(name), _) => scenario(name)?,
            (_, Some(path)) => PipelineFile::open(path)?,
            _ => PipelineFile::default(),
        };
        if self.fixed {
            file.settings = file
                .fix
                .take()
                .context("--fixed needs a --scenario, or a --pipeline that has a [fix]")?
                .settings;
        }
        self.apply(&mut file.settings)?;
        file.fix.iter_mut().try_for_each(|fix| self.apply(&mut fix.settings))?;
        Ok(file)
    }

    fn apply(&self, settings: &mut Settings) -> anyhow::Result<()> {
        if let Some(source) = &self.source {
            settings.source = SourceSpec::from_os(source)?;
        }
        if let Some(ops) = &self.ops {
            settings.ops = ops.parse()?;
        }
        if let Some(name) = &self.strategy {
            settings.strategy = Strategy::preset(name)?;
        }
        self.set.iter().try_for_each(|assignment| settings.strategy.assign(assignment))?;
        settings.device = self.device.clone().or(settings.device.take());
        settings.preload = self.preload.or(settings.preload);
        Ok(())
    }
}
