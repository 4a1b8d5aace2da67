//! `kernels`: a kernel that the program lets go of is kept, and handed out when it asks for that kernel again.
//!
//! Arguments are state, so a live kernel is never shared. A reused one counts as having none until they are set.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::Arc;

use super::objects::KernelEntry;
use super::{Argument, Layer, Reference, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Kernel, Program};
use crate::sys::loader::Loader;
use crate::sys::{Address, Map, cl, read, slice, write};

const MOST_KEPT: usize = 4_096;

#[derive(Default)]
pub struct Kept {
    /// By the program that the driver made them from.
    programs: Map<Program, Idle>,
    count: usize,
}

struct Idle {
    loader: &'static Loader,
    context: Context,
    kernels: Map<Arc<CStr>, Vec<(Kernel, KernelEntry)>>,
    /// The names of all its kernels, in the driver's order, if the program has asked for them all.
    names: Option<Arc<[Arc<CStr>]>>,
}

impl State {
    pub(super) fn drop_kernels(&mut self, is_of: impl Fn(Program, Context) -> bool) {
        for (_, idle) in self.kernels.programs.extract_if(|&program, idle| is_of(program, idle.context)) {
            for (kernel, _) in idle.kernels.into_values().flatten() {
                self.kernels.count -= 1;
                self.unwanted.push((idle.loader, Reference::Kernel(kernel)));
            }
        }
    }

    /// None if nothing can be kept for the program any more.
    fn idle_kernels(&mut self, program: Program, target: Program) -> Option<&mut Idle> {
        let entry = self.objects.programs.get(&program).filter(|entry| entry.target == Some(target))?;
        let (loader, context) = (entry.loader, entry.context);
        self.objects.contexts.get(&context)?;
        let new = || Idle { loader, context, kernels: Map::default(), names: None };
        Some(self.kernels.programs.entry(target).or_insert_with(new))
    }

    fn add_kernel(&mut self, kernel: Kernel, mut entry: KernelEntry) {
        if let Some(program) = self.objects.programs.get_mut(&entry.program) {
            program.kernels += 1;
            entry.may_print = program.may_print;
        }
        self.objects.kernels.insert(kernel, entry);
    }

    fn take_kernel(&mut self, program: Program, target: Program, name: &CStr) -> Option<Kernel> {
        let (kernel, mut entry) = self.kernels.programs.get_mut(&target)?.kernels.get_mut(name)?.pop()?;
        self.kernels.count -= 1;
        entry.arguments.fill(Argument::Unset);
        self.add_kernel(kernel, KernelEntry { references: 1, program, is_reused: true, ..entry });
        Some(kernel)
    }

    /// Returns whether it has taken the program's last reference over.
    fn keep_kernel(&mut self, kernel: Kernel, entry: KernelEntry) -> bool {
        let objection = entry.objection.or((self.kernels.count >= MOST_KEPT).then_some(Refusal::NoRoom));
        if !self.keeps(FixKind::Kernels, objection) {
            return false;
        }
        let Some(idle) = self.idle_kernels(entry.program, entry.target) else { return false };
        match idle.kernels.get_mut(&entry.name) {
            Some(others) => others.push((kernel, entry)),
            None => drop(idle.kernels.insert(entry.name.clone(), vec![(kernel, entry)])),
        }
        self.kernels.count += 1;
        true
    }
}

fn fresh(program: Program, target: Program, name: Arc<CStr>, parameters: usize) -> KernelEntry {
    let arguments = vec![Argument::Unset; parameters];
    KernelEntry {
        references: 1,
        program,
        target,
        name,
        arguments,
        is_reused: false,
        may_print: true,
        has_settings: false,
        objection: None,
    }
}

impl Layer {
    /// Enters a kernel that the driver has just made, and returns its name.
    unsafe fn note_kernel(&self, kernel: Kernel, program: Program, target: Program) -> Arc<CStr> {
        // SAFETY: the caller's promise.
        let query = unsafe { self.loader.ask(kernel) };
        let name = query.list(cl::KERNEL_FUNCTION_NAME);
        let name: Arc<CStr> = CStr::from_bytes_until_nul(&name).unwrap_or_default().into();
        let parameters = query.number::<u32>(cl::KERNEL_NUM_ARGS).unwrap_or(0) as usize;
        self.with(|state| state.add_kernel(kernel, fresh(program, target, name.clone(), parameters)));
        name
    }

    /// A kept kernel or a new one, and whether it was kept.
    unsafe fn kernel(
        &self,
        program: Program,
        target: Program,
        name: &CStr,
        status: *mut i32,
    ) -> (Kernel, bool) {
        if let Some(kernel) = self.with(|state| state.take_kernel(program, target, name)) {
            return (kernel, true);
        }
        // SAFETY: the caller vouches for the program and the status.
        let kernel = unsafe { self.loader.create_kernel(target, name.as_ptr(), status) };
        if kernel != Kernel::NULL {
            // SAFETY: the driver has just made it.
            unsafe { self.note_kernel(kernel, program, target) };
        }
        (kernel, false)
    }

    /// The program that a kernel was asked of.
    pub fn program_of(&self, kernel: Kernel) -> Option<Program> {
        self.with(|state| state.objects.kernels.get(&kernel).map(|entry| entry.program))
    }
}

pub unsafe fn create(layer: &mut Layer, program: Program, name: *const c_char, status: *mut i32) -> Kernel {
    let target = layer.target_of(program);
    // SAFETY: the program's arguments go on, with the program that stands for its own.
    unsafe {
        if name.is_null() {
            return layer.loader.create_kernel(target, name, status);
        }
        match layer.kernel(program, target, CStr::from_ptr(name), status) {
            (kernel, true) => {
                layer.with(|state| state.applied(FixKind::Kernels));
                layer.reuse(kernel, status)
            }
            (kernel, false) => kernel,
        }
    }
}

pub unsafe fn create_all(
    layer: &mut Layer,
    program: Program,
    room: u32,
    kernels: *mut Kernel,
    count_at: *mut u32,
) -> i32 {
    let target = layer.target_of(program);
    let names = layer.with(|state| state.kernels.programs.get(&target)?.names.clone());
    if let Some(names) = names.filter(|names| !kernels.is_null() && names.len() <= room as usize) {
        // SAFETY: the program holds the program, and has given room for all its kernels and for their number.
        unsafe {
            let take = |state: &mut State| {
                names.iter().map(|name| state.take_kernel(program, target, name)).collect()
            };
            let kept: Vec<_> = layer.with(take);
            let or_new = |(kept, name): (Option<Kernel>, &Arc<CStr>)| {
                kept.unwrap_or_else(|| layer.kernel(program, target, name, null_mut()).0)
            };
            let made: Vec<_> = kept.into_iter().zip(&*names).map(or_new).collect();
            if !made.contains(&Kernel::NULL) {
                for (n, &kernel) in made.iter().enumerate() {
                    write(kernels.add(n), kernel);
                }
                write(count_at, names.len() as u32);
                layer.kernel_names = Some(names);
                layer.is_skipped = true;
                layer.with(|state| state.applied(FixKind::Kernels));
                return 0;
            }
            for kernel in made.into_iter().filter(|&kernel| kernel != Kernel::NULL) {
                release(layer, kernel);
            }
            layer.is_skipped = false;
        }
    }
    // SAFETY: the program's arguments go on. The observer has seen to it that there is a place for the number.
    unsafe {
        let status = layer.loader.create_kernels_in_program(target, room, kernels, count_at);
        if status == 0 && !kernels.is_null() {
            let made = slice(kernels, read(count_at).min(room) as usize);
            let names = made.iter().map(|&kernel| layer.note_kernel(kernel, program, target)).collect();
            layer.with(|state| {
                if state.is_on(FixKind::Kernels) && state.general_objection(FixKind::Kernels).is_none() {
                    state.idle_kernels(program, target)?.names = Some(names);
                }
                Some(())
            });
        }
        status
    }
}

pub unsafe fn clone(layer: &mut Layer, kernel: Kernel, status: *mut i32) -> Kernel {
    // SAFETY: the program's arguments go on unchanged.
    let clone = unsafe { layer.loader.clone_kernel(kernel, status) };
    layer.with(|state| {
        if let Some(entry) = state.objects.kernels.get(&kernel).filter(|_| clone != Kernel::NULL) {
            let entry = KernelEntry { references: 1, objection: Some(Refusal::Clone), ..entry.clone() };
            state.add_kernel(clone, entry);
        }
    });
    clone
}

pub unsafe fn get_info(
    layer: &mut Layer,
    kernel: Kernel,
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    // SAFETY: the program's arguments go on unchanged.
    let status = unsafe { layer.loader.get_kernel_info(kernel, name, bytes, value, bytes_at) };
    if status == 0
        && name == cl::KERNEL_PROGRAM
        && let Some(program) = layer.program_of(kernel)
    {
        // SAFETY: the driver has just written a program there.
        unsafe { write(value as *mut Program, program) };
    }
    status
}

pub unsafe fn retain(layer: &mut Layer, kernel: Kernel) -> i32 {
    layer.with(|state| state.objects.kernels.get_mut(&kernel).map(|entry| entry.references += 1));
    // SAFETY: the program's argument goes on unchanged.
    unsafe { layer.loader.retain_kernel(kernel) }
}

pub unsafe fn release(layer: &mut Layer, kernel: Kernel) -> i32 {
    let is_kept = layer.with(|state| {
        let entry = state.objects.kernels.get_mut(&kernel)?;
        entry.references -= 1;
        if entry.references > 0 {
            return None;
        }
        let entry = state.objects.kernels.remove(&kernel)?;
        let (program, is_kept) = (entry.program, state.keep_kernel(kernel, entry));
        if let Some(entry) = state.objects.programs.get_mut(&program) {
            entry.kernels = entry.kernels.saturating_sub(1);
            if entry.references == 0 {
                state.end_program_if_unused(program);
            }
        }
        Some(is_kept)
    });
    layer.is_skipped = is_kept == Some(true);
    // SAFETY: the program's argument goes on unchanged.
    if layer.is_skipped { 0 } else { unsafe { layer.loader.release_kernel(kernel) } }
}
