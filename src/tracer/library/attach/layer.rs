//! The functions by which a loader takes us as a layer.

use crate::observe::functions;
use crate::observe::loaders::entry;
use crate::sys::loader::{DISPATCH_LENGTH, Loader};
use crate::sys::{self, Address, cl};

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    let answer: &[u8] = match name {
        cl::LAYER_API_VERSION => &100u32.to_ne_bytes(),
        cl::LAYER_NAME => b"clscope\0",
        _ => return cl::INVALID_VALUE,
    };
    // SAFETY: the loader gives room for `bytes`.
    unsafe { functions::answer(answer, bytes, value, bytes_at) }
}

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    length: u32,
    target: *const Address,
    length_at: *mut u32,
    table_at: *mut *const Address,
) -> i32 {
    // SAFETY: the loader passes a table of that length.
    let target = unsafe { sys::slice(target, length as usize) };
    // A later version of OpenCL may have a longer table.
    let known = &target[..target.len().min(DISPATCH_LENGTH)];
    let loader = Loader::add(std::array::from_fn(|place| known.get(place).copied().unwrap_or(0)));
    let Some(loader) = loader.filter(|_| !target.is_empty()) else { return cl::INVALID_VALUE };
    super::count(crate::layout::Route::Layer);
    let table = target.to_vec().leak();
    for function in functions::all() {
        if let Some((place, entry)) = table.get_mut(function.place).zip(entry(loader, function)) {
            *place = entry;
        }
    }
    // SAFETY: the loader gives room for both.
    unsafe { (sys::write(length_at, length), sys::write(table_at, table.as_ptr())) };
    0
}

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    length: u32,
    target: *const Address,
    length_at: *mut u32,
    table_at: *mut *const Address,
    _properties: Address,
) -> i32 {
    // SAFETY: the loader's arguments go on unchanged.
    unsafe { clInitLayer(length, target, length_at, table_at) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clDeinitLayer() -> i32 {
    0
}
