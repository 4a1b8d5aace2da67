//! OpenCL's handles, with a type for each kind so that one cannot be passed for another.

use super::Address;

/// An object that a driver answers questions about.
pub trait Handle: Copy {
    /// The place in the dispatch table of the `clGet...Info` function for this kind.
    const INFO: usize;

    fn address(self) -> Address;
}

macro_rules! handles {
    ($($name:ident $(= $info:ident)?,)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub Address);

        // Not every kind has a use for each.
        #[allow(dead_code)]
        impl $name {
            pub const NULL: Self = Self(0);

            /// As the launcher knows it.
            pub fn bits(self) -> u64 {
                self.0 as u64
            }
        }

        $(impl Handle for $name {
            const INFO: usize = super::places::$info;

            fn address(self) -> Address {
                self.0
            }
        })?
    )*};
}

handles! {
    Platform = GET_PLATFORM_INFO,
    Device = GET_DEVICE_INFO,
    Context = GET_CONTEXT_INFO,
    Queue = GET_COMMAND_QUEUE_INFO,
    Memory = GET_MEM_OBJECT_INFO,
    Program = GET_PROGRAM_INFO,
    Kernel = GET_KERNEL_INFO,
    Event = GET_EVENT_INFO,
    Sampler = GET_SAMPLER_INFO,
    CommandBuffer,
}
