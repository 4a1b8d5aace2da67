//! What the library tells the launcher. Both come from one build, so this can change freely.
//!
//! A message is a run of facts, each a tag and its fields in the machine's byte order. The facts after a
//! `Call` belong to that call. Handles are the driver's own, and times are the monotonic clock's nanoseconds.

/// Whether a call belongs to the same call of a library as the one before it from the same line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Unknown,
    Same,
    New,
    /// The same, and within the same call of an extension module's function. It has no witness of its own.
    SameStep,
}

/// Passes the list of facts to a macro. The library makes its writer from it, and the launcher its reader.
macro_rules! with_facts {
    ($then:ident) => {
        $then! {
            /// `site` is 0 if there is none.
            1 Call { api: u8, status: i32, lane: u32, site: u32, start: u64, end: u64 }
            /// What the call retains, releases, builds, launches, clones, flushes or finishes.
            2 Subject { handle: u64 }
            /// An argument that is an address in shared memory.
            3 Argument { kernel: u64, index: u32, value: u64 }
            /// `event` is 0 unless the program took it. `ticket` is 0 if no times will follow.
            4 Enqueued { queue: u64, event: u64, ticket: u64 }
            5 WaitsFor { event: u64 }
            6 Dimension { global: u64, local: u64, offset: u64 }
            /// `host` is the host's side of a transfer or map, or 0.
            7 Moves { bytes: u64, host: u64, blocking: bool }
            /// `memory` is a handle or an address in shared virtual memory.
            8 Uses { memory: u64, written: bool }
            /// The flags of a map, of the map that an unmap ends, or of a migration.
            9 Flags { bits: u64 }
            10 Content { fingerprint: u32 }
            11 Times { ticket: u64, ended_by: u64, queued: u64, submit: u64, start: u64, end: u64 }
            /// The command failed, or else the driver would not give its times.
            12 NoTimes { ticket: u64, failed: bool }
            13 Context { handle: u64, device: u64 }
            14 Queue { handle: u64, device: u64, out_of_order: bool }
            /// `source` is empty unless the program is made from source.
            15 Program { handle: u64, digest: u64, source: &'a [u8] }
            16 Build { options: &'a [u8], log: &'a [u8] }
            /// Bit n of `unwritten` is set if the driver says that argument n is only read.
            17 Kernel { handle: u64, program: u64, group_multiple: u32, unwritten: u64, name: &'a [u8] }
            /// `flags` is the `cl_mem_flags`.
            18 Memory { handle: u64, bytes: u64, flags: u64, is_image: bool, is_view: bool }
            /// Numbers that the driver would not give are `u64::MAX`.
            19 Device {
                handle: u64, kind: u64, compute_units: u64, max_work_group: u64, global_bytes: u64,
                allocation_bytes: u64, local_bytes: u64, constant_bytes: u64, shares_memory: u64,
                name: &'a [u8], platform: &'a [u8], vendor: &'a [u8], version: &'a [u8], driver: &'a [u8]
            }
            /// A thread, or with `nested` the callbacks that run within its calls.
            20 Lane { lane: u32, tid: u64, nested: bool, name: &'a [u8], process: &'a [u8], libraries: &'a [u8] }
            /// A return address, as an offset into its file. The innermost comes first.
            21 Frame { offset: u64, in_executable: bool, file: &'a [u8] }
            /// Gives the frames before it a number.
            22 Stack { site: u32, on_other_stack: bool, in_unreadable_python: bool }
            /// `owner` is an `Owner`. The innermost comes first.
            23 PythonFrame {
                owner: u8, line: u32, instruction: i32, file: &'a [u8], name: &'a [u8], module: &'a [u8]
            }
            /// A hooked function of an extension module has returned. The last two are as in `Activation`.
            24 Invocation { lane: u32, site: u32, start: u64, end: u64, activation: u8, witness: u32 }
            /// An input of the link that made the program before it.
            25 LinkedFrom { program: u64 }
            /// Gives the Python frames before it a number. The hooks are the functions of extension modules that
            /// the last and the first frame have called, or empty. `native` is the stack beneath, or 0.
            26 PythonStack {
                site: u32, has_users_line: bool, native: u32, direct_hook: &'a [u8], inner_hook: &'a [u8]
            }
            /// Comes directly after a `Call` from within a library. `witness` is a hash of the user's variables.
            27 Activation { activation: u8, witness: u32 }
            /// Making it took from `start` to `end`.
            28 FullHash { hash: u64, start: u64, end: u64 }
            /// A `cl_device_type` that the program has looked for.
            29 Asked { device_types: u64 }
            /// The program has been given a function of an extension whose calls we do not record.
            30 Extension { name: &'a [u8] }
            31 CommandBuffer { handle: u64 }
            /// The call has added a command to a command buffer: its subject's launch, a copy or a fill.
            32 RecordedInto { buffer: u64 }
            33 Runs { buffer: u64 }
            /// A fix has answered the call in the driver's place.
            34 Skipped {}
            35 ReplacementFailed { log: &'a [u8] }
            /// The call's command brings bytes to the host. They get this number.
            36 Read { number: u64 }
            /// Those bytes have arrived. `kept_at` is their place in the process's file of them, or `u64::MAX`.
            37 Arrived { number: u64, hash: u64, kept_at: u64 }
            /// An argument that is given by value, as far as its first bytes.
            38 Value { kernel: u64, index: u32, bytes: &'a [u8] }
            /// The call's memory answers a pick of a request for pictures. `row_bytes` is 0 unless the call or the
            /// object has rows, and `order` and `channel` are 0 unless it is an image.
            39 Picked {
                number: u32, request: u32, pick: u32, memory: u64, row_bytes: u64, order: u32, channel: u32
            }
            /// That picture is in its file, or else `refusal` says why not. Copying it took from `start` to `end`.
            40 Pictured { number: u32, start: u64, end: u64, refusal: &'a [u8] }
            /// The call lists platforms through this OpenCL library.
            41 Loader { file: &'a [u8] }
        }
    };
}
