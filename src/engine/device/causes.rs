//! The real causes behind a driver's bare codes, and the faults that some drivers do not refuse at all.

use opencl3::error_codes::*;

use super::{ChainPlan, Planned};
use crate::engine::cl::{self, ClError, Kernel, KernelLimits};
use crate::engine::error::EngineError;
use crate::engine::strategy::ObjectLife;
use crate::ops::plan::{Launch, Own, Plan};
use crate::record::{Api, Device, status_name};
use crate::units::bytes;

fn refusal(own: &Own, cause: String) -> EngineError {
    EngineError::Kernel { kernel: own.kernel.clone(), cause }
}

/// Drivers take memory lazily. Past the device's, they swap, or the system kills the process.
pub fn check_room(chain: &ChainPlan) -> Result<(), EngineError> {
    let device = &chain.cache.device.info;
    let mut kept_bytes = chain.input.bytes() as u64;
    for Planned { label, input, output, plan, .. } in chain.stages.iter().map(|stage| &**stage) {
        let written = if plan.passes_input_on { 0 } else { output.bytes() };
        let own = plan.scratch.iter().copied().chain([written]).map(|bytes| bytes as u64);
        let bytes = own.clone().fold(input.bytes() as u64, u64::max);
        if let Some(most) = device.max_allocation_bytes.filter(|&most| bytes > most) {
            return Err(EngineError::TooLarge { op: label.clone(), bytes, most });
        }
        kept_bytes += own.sum::<u64>();
    }
    match device.global_memory_bytes {
        Some(most) if kept_bytes > most && chain.strategy.buffers == ObjectLife::Once => {
            Err(EngineError::OutOfMemory { bytes: kept_bytes, most })
        }
        _ => Ok(()),
    }
}

/// Some drivers accept too much constant or local memory, and then give wrong results or crash.
pub fn check_memory(plan: &Plan, device: &Device) -> Result<(), EngineError> {
    let Some(own) = &plan.own else { return Ok(()) };
    for &(argument, size) in &own.constant_bytes {
        if let Some(most) = device.constant_memory_bytes.filter(|&most| size as u64 > most) {
            let argument = &own.arguments[argument];
            let cause = format!(
                "`{argument}` is {size} bytes, and this device's constant memory holds {most}: declare it \
                 `global const`"
            );
            return Err(refusal(own, cause));
        }
    }
    check_local(own, own.local_bytes as u64, device)
}

/// Before the first launch of a user's kernel, whose own local arrays only the driver can measure.
pub fn check_kernel(
    own: &Own,
    launch: &Launch,
    limits: &KernelLimits,
    device: &Device,
) -> Result<(), EngineError> {
    if let Some(count) = limits.arguments.filter(|&count| count != launch.args.len() as u64) {
        let cause = format!(
            "the compiler sees {count} arguments, and clscope read {}: keep conditions on the compiler's \
             own macros out of the argument list",
            launch.args.len()
        );
        return Err(refusal(own, cause));
    }
    check_local(own, limits.local_bytes.unwrap_or(0) + own.local_bytes as u64, device)
}

fn check_local(own: &Own, needed: u64, device: &Device) -> Result<(), EngineError> {
    device.local_memory_bytes.filter(|&most| needed > most).map_or(Ok(()), |most| {
        let (needed, most) = (bytes(needed), bytes(most));
        let remedy = "use smaller work-groups or tiles";
        Err(refusal(own, format!("it needs {needed} of local memory, and this device has {most}: {remedy}")))
    })
}

pub fn explain(
    error: ClError,
    plan: &Plan,
    launch: &Launch,
    kernel: &Kernel,
    device: &cl::Device,
) -> EngineError {
    if let Some(own) = plan.own.as_ref().filter(|_| error.api == Api::SetKernelArg) {
        let argument = own.arguments.get(kernel.bound_count()).map_or("an argument", String::as_str);
        let status = status_name(error.status);
        return refusal(
            own,
            format!(
                "the compiler gives `{argument}` another type than clscope read ({status}): write its type \
                 out"
            ),
        );
    }
    let Some(size) = launch.shape.local else { return error.into() };
    // NVIDIA's limit for a kernel is lower than what it runs, so the device's is named first.
    let mut limits = [device.info.max_work_group, kernel.limits().most_group].into_iter().flatten();
    let most = limits.find(|&most| (size[0] * size[1]) as u64 > most);
    let lacks_registers = error.status == CL_OUT_OF_RESOURCES && most.is_some();
    if lacks_registers || matches!(error.status, CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE) {
        let [width, height] = device.abilities.max_sides;
        let limit = match most {
            Some(most) => format!(", whose groups hold at most {most} work-items"),
            None if size[0] > width || size[1] > height => {
                format!(", whose groups are at most {width} wide and {height} high")
            }
            None => String::new(),
        };
        return EngineError::LocalSize { kernel: launch.kernel.clone(), size, limit };
    }
    error.into()
}
