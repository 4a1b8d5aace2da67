//! Where the functions that we call ourselves lie in the dispatch table.

macro_rules! places {
    ($($name:ident = $place:literal,)*) => {
        $(pub const $name: usize = $place;)*

        #[cfg(test)]
        pub const ALL: &[(&str, usize)] = &[$((stringify!($name), $place)),*];
    };
}

places! {
    GET_PLATFORM_INFO = 1,
    GET_DEVICE_IDS = 2,
    GET_DEVICE_INFO = 3,
    GET_CONTEXT_INFO = 8,
    GET_COMMAND_QUEUE_INFO = 12,
    GET_MEM_OBJECT_INFO = 20,
    GET_IMAGE_INFO = 21,
    GET_SAMPLER_INFO = 25,
    GET_PROGRAM_INFO = 32,
    GET_PROGRAM_BUILD_INFO = 33,
    GET_KERNEL_INFO = 39,
    GET_KERNEL_WORK_GROUP_INFO = 40,
    GET_EVENT_INFO = 42,
    RETAIN_EVENT = 43,
    RELEASE_EVENT = 44,
    GET_EVENT_PROFILING_INFO = 45,
    SET_EVENT_CALLBACK = 81,
    GET_KERNEL_ARG_INFO = 101,
}
