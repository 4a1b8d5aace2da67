//! Names the frames of a native stack.

use std::path::PathBuf;

use addr2line::Loader;
use rustc_hash::FxHashMap;

use super::Frame;
use crate::record::Place;
use crate::tracer::ownership::{Ownership, file_name};
use crate::tracer::translate::{Exports, demangled, short_name};

/// Frames are remembered up to this many, and then afresh.
const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Clone, Default)]
struct Named {
    /// The program's own line, if the frame has one.
    own: Option<Place>,
    /// The library functions that the frame is in, or that were inlined at the own line. Innermost first.
    functions: Vec<String>,
    /// The function of another binary that the program's own code calls here. Stripping leaves that name.
    callee: Option<String>,
}

pub struct Names {
    ownership: Ownership,
    /// The debug information of the program's own binaries. None for one that cannot be read.
    debug: FxHashMap<PathBuf, Option<Loader>>,
    exports: Exports,
    known: FxHashMap<(PathBuf, u64), Named>,
}

impl Names {
    pub fn new(ownership: Ownership) -> Self {
        Self {
            ownership,
            debug: FxHashMap::default(),
            exports: Exports::default(),
            known: FxHashMap::default(),
        }
    }

    /// The program's innermost own line, and the functions under it, outermost first.
    pub fn path(&mut self, frames: &[Frame]) -> Option<(Place, Vec<String>)> {
        let own = frames.iter().position(|frame| frame.may_be_own() && self.name(frame).own.is_some())?;
        let Named { own: place, mut functions, callee } = self.name(&frames[own]);
        functions.reverse();
        functions.extend(callee.filter(|_| own > 0));
        for frame in frames[..own].iter().rev() {
            let file = file_name(&frame.binary.path);
            functions.extend(self.name(frame).functions.into_iter().rev());
            // A stripped library's inner functions have no names, and add nothing to the public one.
            if functions.is_empty() {
                functions.push(file.clone());
            }
            // How the C library does its work is of no interest.
            if file.starts_with("libc.so") || file.starts_with("libm.so") {
                break;
            }
        }
        // Names that are reserved for a library's inner workings say little to its users.
        while functions.len() > 1 && functions.last().is_some_and(|name| is_reserved(name)) {
            functions.pop();
        }
        Some((place?, functions))
    }

    fn name(&mut self, frame: &Frame) -> Named {
        let key = (frame.binary.path.clone(), frame.address);
        if let Some(named) = self.known.get(&key) {
            return named.clone();
        }
        if self.known.len() >= MOST_REMEMBERED {
            self.known.clear();
        }
        let named = self.look_up(frame);
        self.known.insert(key, named.clone());
        named
    }

    fn look_up(&mut self, frame: &Frame) -> Named {
        let symbol = frame.binary.symbol(frame.address).map(demangled);
        if !frame.may_be_own() {
            return Named { functions: Vec::from_iter(symbol), ..Named::default() };
        }
        let mut inlined = self.inlined_at(frame);
        // Debug information may lack the namespaces that the symbol has.
        let mut outermost = inlined.pop().unwrap_or_default();
        outermost.function = symbol.unwrap_or(outermost.function);
        if outermost.function.is_empty() {
            outermost.function = file_name(&frame.binary.path);
        }
        let callee = self.exports.imported_callee(&frame.binary.path, frame.address + 1);
        let mut named = Named { callee: callee.as_deref().map(demangled), ..Named::default() };
        for place in inlined.into_iter().chain([outermost]) {
            if self.ownership.is_own_function(Some(&place.function), place.file.as_deref()) {
                named.own = Some(place);
                break;
            }
            named.functions.push(place.function);
        }
        named
    }

    /// The functions and lines that the debug information has for a frame, innermost first.
    fn inlined_at(&mut self, Frame { binary, address }: &Frame) -> Vec<Place> {
        let debug = self.debug.entry(binary.path.clone()).or_insert_with_key(|path| Loader::new(path).ok());
        let Some(Ok(mut found)) = debug.as_ref().map(|debug| debug.find_frames(*address)) else {
            return Vec::new();
        };
        let mut places = Vec::new();
        while let Ok(Some(inlined)) = found.next() {
            let function = inlined.function.and_then(|function| Some(short_name(&function.demangle().ok()?)));
            places.push(Place {
                parent: None,
                function: function.unwrap_or_default(),
                file: inlined.location.as_ref().and_then(|location| location.file).map(Into::into),
                line: inlined.location.and_then(|location| location.line),
            });
        }
        places
    }
}

fn is_reserved(name: &str) -> bool {
    name.split("::").any(|part| part.starts_with('_'))
}
