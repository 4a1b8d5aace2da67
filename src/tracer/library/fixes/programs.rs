//! Programs, and the other programs that stand for them.
//!
//! The options come only with the build, when the program has its handle already. So a handle stays the program's,
//! and its `target` is what the driver is asked about: itself, a kept program, or a replacement.

use std::ffi::c_char;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::objects::{ProgramEntry, Recipe};
use super::{Layer, Reference, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Device, Program};
use crate::sys::{Address, cl, joined_texts, slice, write};

impl State {
    pub(super) fn end_program_if_unused(&mut self, program: Program) {
        if self.objects.programs.get(&program).is_some_and(|entry| entry.references + entry.kernels == 0) {
            self.set_target(program, None, false);
            if let Some(entry) = self.objects.programs.remove(&program) {
                self.unwanted.push((entry.loader, Reference::Program(program)));
            }
        }
    }

    /// Takes over a reference to the target, unless that is the program itself.
    pub(super) fn set_target(&mut self, program: Program, target: Option<Program>, is_shared: bool) {
        let Some(entry) = self.objects.programs.get_mut(&program) else { return };
        let (old, loader) = (std::mem::replace(&mut entry.target, target), entry.loader);
        entry.is_shared = is_shared;
        if let Some(old) = old {
            // Its idle kernels would keep it alive.
            if !self.builds.has(old) {
                self.drop_kernels(|of, _| of == old);
            }
            if old != program {
                self.unwanted.push((loader, Reference::Program(old)));
            }
        }
    }
}

impl Layer {
    /// Enters a program that the driver has just made, unless it has an entry.
    ///
    /// # Safety
    /// The program must be alive.
    pub unsafe fn note_program(&self, program: Program) {
        if self.entry_of(program).is_none() {
            // SAFETY: the caller's promise.
            unsafe {
                let context = self.loader.ask(program).number(cl::PROGRAM_CONTEXT).unwrap_or_default();
                self.add_program(program, context, None, Some(program));
            }
        }
    }

    unsafe fn add_program(
        &self,
        program: Program,
        context: Context,
        recipe: Option<Arc<Recipe>>,
        target: Option<Program>,
    ) {
        // SAFETY: the driver has just made the program.
        unsafe { self.loader.retain_program(program) };
        let entry = ProgramEntry {
            loader: self.loader,
            references: 1,
            kernels: 0,
            context,
            recipe,
            target,
            is_shared: false,
            may_print: true,
            built: None,
        };
        self.with(|state| state.objects.programs.insert(program, entry));
    }

    pub(super) fn entry_of(&self, program: Program) -> Option<ProgramEntry> {
        self.with(|state| state.objects.programs.get(&program).cloned())
    }

    /// A new program, which has not been built. None if the driver will not make it.
    pub(super) fn make(&self, context: Context, recipe: &Recipe) -> Option<Program> {
        let starts: Vec<_> = recipe.parts.iter().map(|part| part.as_ptr()).collect();
        let lengths: Vec<_> = recipe.parts.iter().map(Vec::len).collect();
        let (count, starts, lengths) = (starts.len() as u32, starts.as_ptr(), lengths.as_ptr());
        // SAFETY: the lists have one entry for each part, and the program holds something in the context.
        let program = unsafe {
            match (recipe.source(), recipe.devices.as_ptr()) {
                (Some([]), _) => {
                    self.loader.create_program_with_source(context, 1, &c"".as_ptr(), null(), null_mut())
                }
                (Some(_), _) => {
                    self.loader.create_program_with_source(context, 1, starts.cast(), lengths, null_mut())
                }
                (None, devices) => self.loader.create_program_with_binary(
                    context,
                    count,
                    devices,
                    lengths,
                    starts,
                    0,
                    null_mut(),
                ),
            }
        };
        (program != Program::NULL).then_some(program)
    }

    /// The program to ask the driver about.
    pub fn target_of(&self, program: Program) -> Program {
        match self.with(|state| state.objects.programs.get(&program).map(|entry| entry.target)) {
            Some(Some(target)) => target,
            Some(None) => self.private_target(program),
            None => program,
        }
    }

    /// A target that stands for this program alone, and that is free to be built.
    pub(super) fn private_target(&self, program: Program) -> Program {
        let Some(entry) = self.entry_of(program) else { return program };
        let target = match (entry.target, &entry.recipe) {
            // To build a program that has kernels is an error, which the driver is left to find.
            (Some(target), _) if !entry.is_shared || entry.kernels > 0 => target,
            (_, Some(recipe)) => match self.make(entry.context, recipe) {
                Some(new) => {
                    self.with(|state| state.set_target(program, Some(new), false));
                    new
                }
                None => Program::NULL,
            },
            (target, None) => target.unwrap_or(program),
        };
        if entry.kernels == 0 {
            self.with(|state| state.drop_kernels(|of, _| of == target));
        }
        target
    }
}

pub unsafe fn create_with_source(
    layer: &mut Layer,
    context: Context,
    count: u32,
    strings: *const *const c_char,
    lengths: *const usize,
    status: *mut i32,
) -> Program {
    // SAFETY: the program's arguments go on unchanged, and are read only once the driver has accepted them.
    unsafe {
        let program = layer.loader.create_program_with_source(context, count, strings, lengths, status);
        if program != Program::NULL {
            let recipe = Recipe::new(vec![joined_texts(count, strings, lengths)], Vec::new());
            layer.add_program(program, context, Some(recipe), Some(program));
        }
        program
    }
}

/// Drivers do much of their work on a binary here, so one that has a kept build gets only a placeholder.
#[allow(clippy::too_many_arguments)]
pub unsafe fn create_with_binary(
    layer: &mut Layer,
    context: Context,
    count: u32,
    devices: *const Device,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: Address,
    status: *mut i32,
) -> Program {
    // SAFETY: a driver cannot judge the binaries without reading them either.
    let recipe = unsafe {
        let given = slice(binaries, count as usize).iter().zip(slice(lengths, count as usize));
        let parts = given.map(|(&start, &length)| slice(start, length).to_vec()).collect();
        Recipe::new(parts, slice(devices, count as usize).into())
    };
    let is_known = recipe.source().is_none() && layer.with(|state| state.builds.knows(context, &recipe));
    let placeholder = || layer.make(context, &Recipe::new(vec![Vec::new()], Vec::new()));
    // SAFETY: the program's arguments go on unchanged, or its places for statuses are filled as by the driver.
    unsafe {
        if let Some(program) = is_known.then(placeholder).flatten() {
            layer.add_program(program, context, Some(recipe), None);
            for n in (0..count as usize).filter(|_| statuses != 0) {
                write((statuses as *mut i32).add(n), 0);
            }
            return layer.reuse(program, status);
        }
        let program = layer
            .loader
            .create_program_with_binary(context, count, devices, lengths, binaries, statuses, status);
        if program != Program::NULL {
            layer.add_program(program, context, Some(recipe), Some(program));
        }
        program
    }
}

#[allow(clippy::too_many_arguments)]
pub unsafe fn link(
    layer: &mut Layer,
    context: Context,
    count: u32,
    devices: *const Device,
    options: *const c_char,
    input_count: u32,
    inputs: *const Program,
    notify: Address,
    data: Address,
    status: *mut i32,
) -> Program {
    layer.pay_owed_wait();
    layer.with(|state| state.refused(FixKind::Builds, Refusal::CompileAndLink));
    // SAFETY: a driver cannot judge the list without reading it either.
    let given = unsafe { slice(inputs, input_count as usize) };
    let targets: Vec<_> = given.iter().map(|&input| layer.target_of(input)).collect();
    let inputs = if given.is_empty() { inputs } else { targets.as_ptr() };
    // SAFETY: the program's arguments go on, with the programs that stand for its own.
    unsafe {
        layer.loader.link_program(context, count, devices, options, input_count, inputs, notify, data, status)
    }
}

pub unsafe fn get_info(
    layer: &mut Layer,
    program: Program,
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    let is_handles = matches!(name, cl::PROGRAM_REFERENCE_COUNT | cl::PROGRAM_CONTEXT);
    let target = if is_handles { program } else { layer.target_of(program) };
    // SAFETY: the program's arguments go on, with the program that stands for its own.
    let status = unsafe { layer.loader.get_program_info(target, name, bytes, value, bytes_at) };
    if status == 0
        && name == cl::PROGRAM_REFERENCE_COUNT
        && let Some(entry) = layer.entry_of(program)
    {
        // SAFETY: the driver has just written a count there, which has our references in it.
        unsafe { write(value as *mut u32, entry.references + entry.kernels) };
    }
    status
}

pub unsafe fn get_build_info(
    layer: &mut Layer,
    program: Program,
    device: Device,
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    // SAFETY: the program's arguments go on, with the program that stands for its own.
    unsafe {
        layer.loader.get_program_build_info(layer.target_of(program), device, name, bytes, value, bytes_at)
    }
}

pub unsafe fn retain(layer: &mut Layer, program: Program) -> i32 {
    layer.with(|state| state.objects.programs.get_mut(&program).map(|entry| entry.references += 1));
    // SAFETY: the program's argument goes on unchanged.
    unsafe { layer.loader.retain_program(program) }
}

pub unsafe fn release(layer: &mut Layer, program: Program) -> i32 {
    layer.with(|state| {
        if let Some(entry) = state.objects.programs.get_mut(&program) {
            entry.references = entry.references.saturating_sub(1);
            state.end_program_if_unused(program);
        }
    });
    // SAFETY: the program's argument goes on unchanged.
    unsafe { layer.loader.release_program(program) }
}
