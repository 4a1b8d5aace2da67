//! Builds programs, by each of the `program` switch's ways.

use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use opencl3::error_codes::CL_COMPILER_NOT_AVAILABLE;

use super::Planned;
use super::binary_cache::BinaryCache;
use crate::engine::cl::{Context, Kernel, Program, ProgramInput};
use crate::engine::error::EngineError;
use crate::engine::strategy::ProgramLife;
use crate::ops::plan::Plan;
use crate::ops::user::with_places;
use crate::record::Level;

/// The built programs of one context, with the source and options of each.
#[derive(Default)]
pub struct Programs(Vec<(Arc<str>, String, Rc<Program>)>);

impl Programs {
    /// Releases the programs that none of `stages` uses.
    pub fn keep_for(&mut self, stages: &[Rc<Planned>]) {
        self.0.retain(|(source, options, _)| stages.iter().any(|stage| uses(&stage.plan, source, options)));
    }

    /// Builds the stage's program unless it is there already. None if the stage launches nothing.
    pub fn get(
        &mut self,
        context: &Rc<Context>,
        life: ProgramLife,
        stage: &Planned,
    ) -> Result<Option<Rc<Program>>, EngineError> {
        let plan = &stage.plan;
        if kernel_names(plan).next().is_none() {
            return Ok(None);
        }
        if let Some((.., program)) = self.0.iter().find(|(source, options, _)| uses(plan, source, options)) {
            return Ok(Some(program.clone()));
        }
        let program = match life {
            ProgramLife::Once | ProgramLife::PerFrame => {
                build(context, stage, ProgramInput::Source(&plan.source))?
            }
            ProgramLife::PerFrameBinary => from_disk(context, stage)?,
            ProgramLife::PerFrameCold => {
                // Drivers' caches see through a unique comment, but not through a unique kernel.
                let unique = RandomState::new().hash_one(std::process::id());
                let source = format!(
                    "{}\nkernel void clscope_cold_{unique:016x}(global int *x) {{ *x = 0; }}\n",
                    plan.source
                );
                build(context, stage, ProgramInput::Source(&source))?
            }
        };
        self.0.push((plan.source.clone(), plan.options.clone(), program.clone()));
        Ok(Some(program))
    }
}

fn uses(plan: &Plan, source: &str, options: &str) -> bool {
    plan.options == options && *plan.source == *source
}

fn kernel_names(plan: &Plan) -> impl Iterator<Item = &str> {
    plan.launches().map(|launch| &*launch.kernel)
}

fn build(context: &Rc<Context>, stage: &Planned, input: ProgramInput) -> Result<Rc<Program>, EngineError> {
    const VERSION_OPTION: &str = "-cl-std=CL1.2";
    let (mut options, mut adapted) = (stage.plan.options.clone(), None);
    if !context.device.abilities.has_opencl_1_2 && options.contains(VERSION_OPTION) {
        options = options.replace(VERSION_OPTION, "");
        if let ProgramInput::Source(source) = input {
            adapted = Some([include_str!("../../../kernels/opencl_1_1.cl"), source].concat());
        }
    }
    let program = Program::new(context, adapted.as_deref().map_or(input, ProgramInput::Source))?;
    match program.build(&options) {
        Ok(()) => Ok(program),
        Err((error, _)) if error.status == CL_COMPILER_NOT_AVAILABLE => Err(error.into()),
        Err((error, log)) => Err(EngineError::Build {
            op: stage.label.clone(),
            status: error.status,
            log: with_places(&log, &stage.plan.source) + &context.device.abilities.remarks(),
            is_own: stage.plan.own.is_some(),
        }),
    }
}

/// Builds from the binary on disk. If there is none that works, builds from source and saves one.
fn from_disk(context: &Rc<Context>, stage: &Planned) -> Result<Rc<Program>, EngineError> {
    let cache = BinaryCache::new(&context.device.info, &stage.plan);
    if let Some(binary) = cache.load() {
        match build(context, stage, ProgramInput::Binary(&binary)) {
            Ok(program) => return Ok(program),
            Err(_) => {
                let text = format!(
                    "The driver refused the saved binary of `{}`, so it was built again.",
                    stage.label
                );
                context.recorder().note(Level::Info, text);
            }
        }
    }
    let program = build(context, stage, ProgramInput::Source(&stage.plan.source))?;
    // Some drivers finish compiling only when a kernel is created.
    kernel_names(&stage.plan).try_for_each(|name| Kernel::new(&program, name).map(drop))?;
    cache
        .store(&program.binary()?)
        .map_err(|cause| EngineError::BinaryCache { folder: cache.folder, cause })?;
    Ok(program)
}
