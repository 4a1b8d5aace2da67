//! What the library leaves in the folder of a request to lift a launch. It compiles this file too.

/// The most that a launch's memory objects may hold together.
pub const MOST_BYTES: u64 = 1 << 30;

/// Made by the process that answers, so that no other does.
pub const CLAIM: &str = "claim";
/// Why the launch cannot be lifted.
pub const REFUSAL: &str = "refusal";
/// The shape, memory and arguments, as in `launch.toml`.
pub const DESCRIPTION: &str = "description";
pub const SOURCE: &str = "source";
pub const OPTIONS: &str = "options";
pub const DEVICE: &str = "device";
/// For each include: the number of the file that has it, its name there, and the number of the file that it means,
/// each ended by a zero. The source is file 0.
pub const INCLUDES: &str = "includes";
/// There, and not all zeros, once the device has made every copy.
pub const DONE: &str = "done";

pub fn included(file: usize) -> String {
    format!("included-{file}")
}

pub fn memory(number: usize, is_after: bool) -> String {
    format!("{}-{number}", if is_after { "after" } else { "before" })
}
