//! Launches: the `local` fix, and what the other fixes must know of them.

use std::ptr::null;

use super::objects::KernelEntry;
use super::{Argument, Layer, State};
use crate::fix::{Fix, FixKind, Refusal};
use crate::sys::handles::{Device, Event, Kernel, Queue};
use crate::sys::{Map, cl, full_hash, slice};

const MOST_SHAPES: usize = 1 << 14;
/// NVIDIA counts this much local memory for a kernel that has none.
const NO_LOCAL_MEMORY_BYTES: u64 = 1;

/// The hashes of the kernels and sizes that have been launched.
#[derive(Default)]
pub struct Shapes(Map<u64, ()>);

impl Shapes {
    fn is_new(&mut self, kernel: &KernelEntry, sizes: [&[usize]; 2]) -> bool {
        if self.0.len() >= MOST_SHAPES {
            self.0.clear();
        }
        let named = full_hash(kernel.name.to_bytes(), kernel.target.bits());
        let hash = sizes.into_iter().flatten().fold(named, |seed, size| full_hash(&size.to_ne_bytes(), seed));
        self.0.insert(hash, ()).is_none()
    }
}

impl State {
    /// The local size that the plan has for a launch, if any. It fails as the driver would, had the kernel been new.
    fn before_launch(
        &mut self,
        queue: Queue,
        kernel: Kernel,
        sizes: [&[usize]; 2],
    ) -> Result<Option<Vec<usize>>, i32> {
        let Some(entry) = self.objects.kernels.get(&kernel) else {
            self.note_hazard_in(queue, 1, Refusal::OtherCommand);
            return Ok(None);
        };
        let has = |wanted: fn(&Argument) -> bool| entry.arguments.iter().any(wanted);
        if entry.is_reused && !self.has_unknown_function && has(|it| matches!(it, Argument::Unset)) {
            return Err(cl::INVALID_KERNEL_ARGS);
        }
        let mut size = self.plan.iter().find_map(|fix| match fix {
            Fix::Local { kernel, size } if kernel.as_bytes() == entry.name.to_bytes() => Some(size.clone()),
            _ => None,
        });
        if size.take_if(|_| has(|it| matches!(it, Argument::Room(_)))).is_some() {
            self.refused(FixKind::Local, Refusal::LocalMemory);
        }
        let mut memory = entry.arguments.iter().filter_map(Argument::as_memory);
        let hazard = if entry.may_print {
            Some(Refusal::Printf)
        } else if has(|it| matches!(it, Argument::Shared(_)))
            || memory.any(|it| self.objects.is_host_visible(it))
        {
            Some(Refusal::HostMemory)
        } else if self.shapes.is_new(entry, sizes) {
            Some(Refusal::FirstLaunch)
        } else {
            None
        };
        if let Some(why) = hazard {
            self.note_hazard_in(queue, 1, why);
        }
        Ok(size)
    }
}

impl Layer {
    /// # Safety
    /// The kernel must be alive.
    unsafe fn objection_to_size(
        &self,
        queue: Queue,
        kernel: Kernel,
        size: &[usize],
        global: &[usize],
    ) -> Option<Refusal> {
        // SAFETY: the caller's promise. The driver checks the queue as it would for the launch.
        let traits = unsafe {
            let device = self.loader.ask(queue).number(cl::QUEUE_DEVICE).unwrap_or(Device::NULL);
            self.loader.ask_work_group(kernel, device)
        };
        if !size.is_empty() && size.len() != global.len() {
            Some(Refusal::Dimensions)
        } else if size.iter().zip(global).any(|(local, global)| global % local != 0) {
            Some(Refusal::Indivisible)
        } else if traits.number(cl::KERNEL_COMPILE_WORK_GROUP_SIZE) != Some([0usize; 3]) {
            Some(Refusal::RequiredSize)
        } else if traits.number::<u64>(cl::KERNEL_LOCAL_MEM_SIZE).is_none_or(|it| it > NO_LOCAL_MEMORY_BYTES)
        {
            Some(Refusal::LocalMemory)
        } else {
            None
        }
    }
}

#[allow(clippy::too_many_arguments)]
pub unsafe fn launch(
    layer: &mut Layer,
    queue: Queue,
    kernel: Kernel,
    dims: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: u32,
    list: *const Event,
    event: *mut Event,
) -> i32 {
    // SAFETY: a driver cannot judge the sizes without reading them either.
    let sizes =
        [global, local].map(|sizes| unsafe { slice(sizes, if dims > 3 { 0 } else { dims as usize }) });
    let (loader, lift) = (layer.loader, layer.lift_due(kernel));
    let launch = |local| {
        // SAFETY: the program's arguments go on, with its own local size or one that has as many dimensions.
        let enqueue = |count, list, event| unsafe {
            loader.enqueue_nd_range_kernel(queue, kernel, dims, offset, global, local, count, list, event)
        };
        match &lift {
            // SAFETY: as above.
            Some(lift) => unsafe {
                let shape = [global, local, offset].map(|list| slice(list, sizes[0].len()));
                lift.around(queue, shape, slice(list, count as usize), event, enqueue)
            },
            None => enqueue(count, list, event),
        }
    };
    let size = match layer.with(|state| state.before_launch(queue, kernel, sizes)) {
        Ok(Some(size)) => size,
        Ok(None) => return launch(local),
        Err(status) => return status,
    };
    // SAFETY: the kernel has an entry, so the program holds it.
    let objection = unsafe { layer.objection_to_size(queue, kernel, &size, sizes[0]) };
    if objection.is_none() && launch(if size.is_empty() { null() } else { size.as_ptr() }) == 0 {
        layer.with(|state| state.applied(FixKind::Local));
        layer.local_size = Some(size);
        return 0;
    }
    layer.with(|state| state.refused(FixKind::Local, objection.unwrap_or(Refusal::Rejected)));
    launch(local)
}

pub unsafe fn task(
    layer: &mut Layer,
    queue: Queue,
    kernel: Kernel,
    count: u32,
    list: *const Event,
    event: *mut Event,
) -> i32 {
    if let Err(status) = layer.with(|state| state.before_launch(queue, kernel, [&[], &[]])) {
        return status;
    }
    // SAFETY: the program's arguments go on unchanged.
    let enqueue =
        |count, list, event| unsafe { layer.loader.enqueue_task(queue, kernel, count, list, event) };
    match layer.lift_due(kernel) {
        // SAFETY: as above.
        Some(lift) => unsafe {
            lift.around(queue, [&[1], &[1], &[]], slice(list, count as usize), event, enqueue)
        },
        None => enqueue(count, list, event),
    }
}
