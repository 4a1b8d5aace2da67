//! Holds our table of functions, and our constants, against OpenCL's headers. A C++ compiler does the checking.

use std::io::Write;
use std::process::{Command, Stdio};

use super::*;
use crate::sys::loader::{DISPATCH_LENGTH, TABLE_LENGTH};
use crate::sys::places;

/// `same<Ours, Theirs>` compares two function types. Our `Address` stands for any pointer.
const PRELUDE: &str = r#"
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl_layer.h>
#include <CL/cl_ext.h>
#include <cstddef>
#include <type_traits>
using Platform = cl_platform_id; using Device = cl_device_id; using Context = cl_context;
using Queue = cl_command_queue; using Memory = cl_mem; using Program = cl_program; using Kernel = cl_kernel;
using Event = cl_event; using Sampler = cl_sampler; using c_char = char; using u8 = unsigned char;
using i32 = cl_int; using u32 = cl_uint; using u64 = cl_ulong; using usize = size_t; using Triple = size_t;
using CommandBuffer = cl_command_buffer_khr;
struct Address;
template <class A, class B> constexpr bool fits = std::is_same_v<A, B>;
template <class B> constexpr bool fits<Address, B *> = true;
template <class A, class B> constexpr bool fits<A *, B *> = fits<std::remove_const_t<A>, std::remove_const_t<B>>;
template <class, class> constexpr bool same = false;
template <class R, class... A, class S, class... B>
constexpr bool same<R(A...), S(B...)> = fits<R, S> && (fits<A, B> && ...);
"#;

#[track_caller]
fn assert_holds(conditions: &[String]) {
    let mut compiler = Command::new("c++")
        .args(["-std=c++17", "-w", "-fsyntax-only", "-x", "c++", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .expect("a C++ compiler is installed");
    let assertions: String =
        conditions.iter().map(|it| format!("static_assert({it}, \"{it}\");\n")).collect();
    compiler.stdin.take().unwrap().write_all(format!("{PRELUDE}{assertions}").as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success(), "the compiler's errors say which");
}

fn in_cpp(rust_type: &str) -> String {
    match rust_type.strip_prefix("*const ").or(rust_type.strip_prefix("*mut ")) {
        Some(pointee) => in_cpp(pointee) + " *",
        None => rust_type.replace("()", "void"),
    }
}

#[test]
fn functions_have_the_places_and_signatures_of_the_headers() {
    let mut conditions = vec![format!("sizeof(cl_icd_dispatch) == {DISPATCH_LENGTH} * sizeof(void *)")];
    for function in all() {
        let name = function.name.to_str().unwrap();
        assert_eq!(function.api.name(), name);
        let types: Vec<_> = function.types.iter().map(|it| in_cpp(it)).collect();
        conditions.push(format!("offsetof(cl_icd_dispatch, {name}) == {} * sizeof(void *)", function.place));
        conditions.push(format!("same<{}({}), decltype({name})>", types[0], types[1..].join(", ")));
    }
    assert_holds(&conditions);
}

#[test]
fn extensions_have_the_signatures_of_the_headers() {
    let mut conditions = Vec::new();
    for (function, place) in extensions::FUNCTIONS.iter().zip(DISPATCH_LENGTH..) {
        let name = function.name.to_str().unwrap();
        assert_eq!((function.api.name(), function.place), (name, place));
        // The others' signatures depend on the headers' version, and we only pass their words on.
        if !name.starts_with("clCommand") || name == "clCommandNDRangeKernelKHR" {
            let types: Vec<_> = function.types.iter().map(|it| in_cpp(it)).collect();
            conditions.push(format!("same<{}({}), decltype({name})>", types[0], types[1..].join(", ")));
        }
    }
    assert_eq!(DISPATCH_LENGTH + extensions::FUNCTIONS.len(), TABLE_LENGTH);
    assert_holds(&conditions);
}

#[test]
fn the_functions_that_we_call_ourselves_are_those_of_the_table() {
    for &(constant, place) in places::ALL {
        let function = all().find(|function| function.place == place).unwrap();
        assert_eq!(function.api.name().to_uppercase(), format!("CL{}", constant.replace('_', "")));
    }
}

#[test]
fn our_own_calls_have_the_signatures_of_the_table() {
    for &(place, name, types) in crate::sys::driver::ALL {
        let function = all().find(|function| function.place == place).unwrap();
        assert_eq!(function.api.name().to_lowercase(), format!("cl{}", name.replace('_', "")));
        assert_eq!(function.types, types, "{name}");
    }
}

#[test]
fn constants_have_the_values_of_the_headers() {
    let mut conditions = Vec::new();
    for line in include_str!("../../sys/cl.rs").lines() {
        let Some(definition) = line.strip_prefix("pub const ") else { continue };
        let (name, value) = (definition.split(':').next().unwrap(), definition.split("= ").nth(1).unwrap());
        conditions.push(format!("CL_{name} == ({})", value.trim_end_matches(';')));
    }
    assert!(conditions.len() > 50);
    assert_holds(&conditions);
}

#[test]
fn an_answer_needs_room() {
    let (mut value, mut bytes) = ([0u32; 2], 0);
    let address = value.as_mut_ptr() as Address;
    // SAFETY: `value` has 8 bytes.
    let statuses = unsafe { [4, 8].map(|room| answer(&[7u32, 9], room, address, &raw mut bytes)) };
    assert_eq!((statuses, value, bytes), ([cl::INVALID_VALUE, 0], [7, 9], 8));
}
