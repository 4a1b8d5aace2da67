//! The OpenCL libraries that calls are forwarded to, and the questions that we ask them ourselves.

use std::mem::transmute;
use std::sync::OnceLock;

use crate::sys::Address;

/// The length of OpenCL 3.0's dispatch table.
pub const TABLE_LENGTH: usize = 149;
/// A process can hold several loaders. Each function has an entry point for each of the first this many.
pub const ENTRY_SETS: usize = 8;

pub static LOADERS: [OnceLock<Loader>; 4 * ENTRY_SETS] = [const { OnceLock::new() }; 4 * ENTRY_SETS];

pub struct Loader {
    /// Its place in `LOADERS`.
    pub number: usize,
    /// In the order of the dispatch table. What it lacks is 0.
    pub functions: [Address; TABLE_LENGTH],
}

/// The places in the dispatch table of the `clGet...Info` functions that take one object.
#[derive(Clone, Copy)]
pub enum About {
    Platform = 1,
    Device = 3,
    Context = 8,
    Queue = 12,
    Memory = 20,
    Image = 21,
    Program = 32,
    Kernel = 39,
    Event = 42,
    Profiling = 45,
}

/// Those that take a second argument.
#[derive(Clone, Copy)]
pub enum Detail {
    Build(Address),
    WorkGroup(Address),
    Argument(u32),
}

/// A question to a driver.
#[derive(Clone, Copy)]
pub struct Query {
    function: Address,
    object: Address,
    detail: Option<Detail>,
}

impl Loader {
    pub fn add(functions: [Address; TABLE_LENGTH]) -> Option<&'static Self> {
        LOADERS.iter().enumerate().find_map(|(number, place)| {
            Some(place.get_or_init(|| Self { number, functions }))
                .filter(|loader| loader.functions == functions)
        })
    }

    /// # Safety
    /// `object` must be alive and of the kind that `about` names, for as long as the query is used.
    pub unsafe fn ask(&self, about: About, object: Address) -> Query {
        Query { function: self.functions[about as usize], object, detail: None }
    }

    /// # Safety
    /// As for [`Loader::ask`], and so must a device in `detail` be, unless it is null.
    pub unsafe fn ask_detail(&self, object: Address, detail: Detail) -> Query {
        let place = match detail {
            Detail::Build(_) => 33,
            Detail::WorkGroup(_) => 40,
            Detail::Argument(_) => 101,
        };
        Query { function: self.functions[place], object, detail: Some(detail) }
    }

    /// Takes a reference to an event, or gives one back.
    ///
    /// # Safety
    /// The event must be alive.
    pub unsafe fn hold_event(&self, event: Address, hold: bool) {
        let function = self.functions[if hold { 43 } else { 44 }];
        // SAFETY: these are `clRetainEvent` and `clReleaseEvent`, which every library has.
        unsafe { transmute::<Address, extern "C" fn(Address) -> i32>(function)(event) };
    }
}

impl Query {
    #[inline]
    pub fn number<T: Copy + Default>(self, name: u32) -> Option<T> {
        let mut value = T::default();
        self.fill(name, size_of::<T>(), &raw mut value as Address, 0).then_some(value)
    }

    /// Empty if the driver does not answer.
    pub fn list<T: Copy + Default>(self, name: u32) -> Vec<T> {
        let mut bytes = 0usize;
        self.fill(name, 0, 0, &raw mut bytes as Address);
        let mut list = vec![T::default(); bytes / size_of::<T>()];
        let is_filled =
            !list.is_empty() && self.fill(name, size_of_val(&list[..]), list.as_mut_ptr() as Address, 0);
        if is_filled { list } else { Vec::new() }
    }

    pub fn text(self, name: u32) -> Vec<u8> {
        let mut text = self.list(name);
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        text
    }

    #[inline]
    fn fill(self, name: u32, bytes: usize, value: Address, bytes_at: Address) -> bool {
        type Plain = extern "C" fn(Address, u32, usize, Address, Address) -> i32;
        type With<T> = extern "C" fn(Address, T, u32, usize, Address, Address) -> i32;
        let Self { function, object, detail } = self;
        // SAFETY: the function has this signature, the object is alive, and our callers give room for
        // `bytes`.
        function != 0
            && 0 == unsafe {
                match detail {
                    None => transmute::<Address, Plain>(function)(object, name, bytes, value, bytes_at),
                    Some(Detail::Argument(index)) => {
                        transmute::<Address, With<u32>>(function)(object, index, name, bytes, value, bytes_at)
                    }
                    Some(Detail::Build(device) | Detail::WorkGroup(device)) => {
                        transmute::<Address, With<Address>>(function)(
                            object, device, name, bytes, value, bytes_at,
                        )
                    }
                }
            }
    }
}
