//! `builds`: a built program is kept, and stands for any later one with the same context, devices, source or
//! binary, included files and options.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char};
use std::sync::Arc;

use super::objects::{Built, ProgramEntry, Recipe};
use super::source_text::Sources;
use super::{Layer, Reference, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Device, Program};
use crate::sys::loader::Loader;
use crate::sys::{Address, cl, slice};

const MOST_KEPT: usize = 256;
/// Of sources and binaries. What a driver holds for them is in proportion.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, PartialEq)]
pub struct Request {
    pub recipe: Arc<Recipe>,
    pub context: Context,
    pub devices: Vec<Device>,
    pub options: Box<CStr>,
}

struct Build {
    loader: &'static Loader,
    request: Request,
    includes: u64,
    /// We hold a reference to it.
    program: Program,
}

#[derive(Default)]
pub struct Kept {
    /// The one that was used last comes last.
    builds: VecDeque<Build>,
    /// The hashes of the recipes of some that went with their context.
    lost: VecDeque<u64>,
}

impl Kept {
    pub fn has(&self, program: Program) -> bool {
        self.builds.iter().any(|build| build.program == program)
    }

    pub fn knows(&self, context: Context, recipe: &Recipe) -> bool {
        self.builds
            .iter()
            .any(|Build { request, .. }| request.context == context && *request.recipe == *recipe)
    }
}

impl State {
    pub(super) fn drop_builds(&mut self, is_in: impl Fn(Context) -> bool) {
        self.drop_builds_where(|build| is_in(build.request.context));
    }

    fn drop_builds_where(&mut self, is_unwanted: impl Fn(&Build) -> bool) {
        for build in std::mem::take(&mut self.builds.builds) {
            if is_unwanted(&build) { self.drop_build(&build) } else { self.builds.builds.push_back(build) }
        }
    }

    fn drop_build(&mut self, build: &Build) {
        self.drop_kernels(|of, _| of == build.program);
        self.unwanted.push((build.loader, Reference::Program(build.program)));
    }

    pub(super) fn note_lost_builds(&mut self, context: Context) {
        let Kept { builds, lost } = &mut self.builds;
        for build in builds.iter().filter(|build| build.request.context == context) {
            lost.push_front(build.request.recipe.hash);
        }
        lost.truncate(MOST_KEPT);
    }

    /// Takes a kept build out, so that it stays alive while the driver is called.
    fn take_build(&mut self, request: &Request, includes: u64) -> Option<Build> {
        let Some(position) = self.builds.builds.iter().rposition(|build| build.request == *request) else {
            if self.builds.lost.contains(&request.recipe.hash) {
                self.refused(FixKind::Builds, Refusal::OtherContext);
            }
            return None;
        };
        let build = self.builds.builds.remove(position)?;
        if build.includes != includes {
            self.refused(FixKind::Builds, Refusal::IncludesChanged);
            self.drop_build(&build);
            return None;
        }
        self.applied(FixKind::Builds);
        Some(build)
    }

    fn keep_build(&mut self, build: Build) {
        let is_wanted = self.objects.contexts.contains_key(&build.request.context);
        if !is_wanted || !self.keeps(FixKind::Builds, None) {
            return self.drop_build(&build);
        }
        self.builds.builds.push_back(build);
        let bytes = |kept: &Kept| kept.builds.iter().map(|build| build.request.recipe.bytes()).sum::<usize>();
        while (self.builds.builds.len() > MOST_KEPT || bytes(&self.builds) > MOST_BYTES)
            && let Some(oldest) = self.builds.builds.pop_front()
        {
            self.drop_build(&oldest);
        }
    }
}

impl Layer {
    /// Builds what `request` asks for as the program's target, or lets a kept build be that. `make` gives the
    /// program to build.
    ///
    /// # Safety
    /// The program and the devices must be alive.
    pub(super) unsafe fn build_as(
        &mut self,
        program: Program,
        request: Request,
        sources: &Sources,
        make: impl FnOnce(&Self) -> Program,
    ) -> i32 {
        let (loader, includes) = (self.loader, sources.includes_hash());
        let may_keep = self.with(|state| state.keeps(FixKind::Builds, sources.objection));
        if may_keep && let Some(build) = self.with(|state| state.take_build(&request, includes)) {
            let kept = build.program;
            if kept != program {
                // SAFETY: we hold a reference to it.
                unsafe { loader.retain_program(kept) };
            }
            self.with(|state| {
                state.keep_build(build);
                state.set_target(program, Some(kept), true);
            });
            self.is_skipped = true;
            return 0;
        }
        let (target, Request { devices, options, .. }) = (make(self), &request);
        let list = if devices.is_empty() { std::ptr::null() } else { devices.as_ptr() };
        // SAFETY: the caller's promise.
        let status =
            unsafe { loader.build_program(target, devices.len() as u32, list, options.as_ptr(), 0, 0) };
        if status != 0 || !may_keep {
            return status;
        }
        // SAFETY: the driver has just built it.
        if unsafe { has_variables(loader, target) } {
            self.with(|state| state.refused(FixKind::Builds, Refusal::ProgramVariables));
            return 0;
        }
        // SAFETY: likewise.
        unsafe { loader.retain_program(target) };
        self.with(|state| {
            state.objects.programs.entry(program).and_modify(|entry| entry.is_shared = true);
            state.keep_build(Build { loader, request, includes, program: target });
        });
        0
    }

    /// Has the driver build or compile a program as it was asked to. A callback must hear of the program's own
    /// handle, so if the driver gets another, we call it ourselves.
    pub(super) fn build_privately(
        &self,
        program: Program,
        (notify, data): (Address, Address),
        build: impl FnOnce(Program, Address, Address) -> i32,
    ) -> i32 {
        let target = self.private_target(program);
        // Some drivers do build a program that has kernels.
        let forget = |status| {
            if status == 0 || BUILD_FAILURES.contains(&status) {
                self.with(|state| state.drop_builds_where(|build| build.program == target));
            }
            status
        };
        if target == program || notify == 0 {
            return forget(build(target, notify, data));
        }
        let status = forget(build(target, 0, 0));
        if status == 0 || BUILD_FAILURES.contains(&status) {
            // SAFETY: the program gave a function of this type.
            unsafe { std::mem::transmute::<Address, extern "C" fn(Program, Address)>(notify)(program, data) };
        }
        status
    }

    /// None stands for a program that is compiled in steps.
    pub(super) fn note_sources(&self, program: Program, sources: Option<(&Request, &Sources)>) {
        let may_print = sources.is_none_or(|(_, sources)| sources.may_print());
        let built = sources.map(|(request, sources)| {
            let (recipe, options) = (request.recipe.clone(), request.options.to_bytes().into());
            Arc::new(Built { recipe, options, includes: sources.includes.clone() })
        });
        self.with(|state| {
            if let Some(entry) = state.objects.programs.get_mut(&program) {
                (entry.may_print, entry.built) = (may_print, built);
            }
        });
    }
}

/// The errors after which the arguments are known to be sound, and there is a log.
pub const BUILD_FAILURES: [i32; 3] =
    [cl::BUILD_PROGRAM_FAILURE, cl::COMPILE_PROGRAM_FAILURE, cl::LINK_PROGRAM_FAILURE];

/// # Safety
/// The program must be alive.
unsafe fn has_variables(loader: &Loader, program: Program) -> bool {
    // SAFETY: the caller's promise, and a program keeps its devices alive.
    unsafe {
        let bytes = |device| {
            loader.ask_build(program, device).number::<usize>(cl::PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE)
        };
        loader.ask(program).list(cl::PROGRAM_DEVICES).into_iter().filter_map(bytes).any(|bytes| bytes > 0)
    }
}

pub unsafe fn build(
    layer: &mut Layer,
    program: Program,
    count: u32,
    devices: *const Device,
    options: *const c_char,
    notify: Address,
    data: Address,
) -> i32 {
    let (loader, entry) = (layer.loader, layer.entry_of(program));
    layer.pay_owed_wait();
    let is_sound = (count == 0) == devices.is_null() && (notify != 0 || data == 0);
    let as_asked = |layer: &Layer, why| {
        layer.with(|state| state.refused(FixKind::Builds, why));
        // SAFETY: the program's arguments go on, with the program that stands for its own.
        let build = |target, notify, data| unsafe {
            loader.build_program(target, count, devices, options, notify, data)
        };
        layer.build_privately(program, (notify, data), build)
    };
    let Some(ProgramEntry { recipe: Some(recipe), context, kernels, .. }) = entry else {
        return as_asked(layer, Refusal::NotFromSource);
    };
    if !is_sound || kernels > 0 {
        return as_asked(layer, Refusal::InUse);
    }
    // SAFETY: a driver cannot judge the two without reading them either.
    let (devices, options) = unsafe {
        (
            slice(devices, count as usize).into(),
            if options.is_null() { c"" } else { CStr::from_ptr(options) }.into(),
        )
    };
    let request = Request { recipe, context, devices, options };
    let sources = Sources::read(&request.recipe, request.options.to_bytes());
    layer.note_sources(program, Some((&request, &sources)));
    if notify != 0 {
        layer.refuse_replacements(&sources, Refusal::Callback);
        return as_asked(layer, Refusal::Callback);
    }
    // SAFETY: the program has an entry, and the devices go to the driver as they came.
    unsafe {
        if layer.build_replacement(program, &request, &sources) {
            return 0;
        }
        let is_binary = request.recipe.source().is_none();
        let status = layer.build_as(program, request, &sources, |layer| layer.private_target(program));
        if status == 0 {
            layer.note_not_replaced(program, is_binary);
        }
        status
    }
}
