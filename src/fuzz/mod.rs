//! What must hold for any input to our parsers: it is used or refused, with no panic, hang or huge
//! allocation.
//!
//! The tests give these checks seeded inputs. `scripts/fuzz` gives them to libFuzzer.

mod captures;
#[cfg(fuzzing)]
mod libfuzzer;
#[cfg(test)]
mod tests;
mod texts;
