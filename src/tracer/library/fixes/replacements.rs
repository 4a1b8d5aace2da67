//! `options` and `source`: a program that has a certain kernel is built with other options, or from another file.
//!
//! Which kernels a program has is known only once it is built. So the replacement is built for any source that
//! mentions the kernel, and stands only if it has it. Otherwise the program is built as it asked.

use std::ffi::{CString, c_char};

use super::Layer;
use super::builds::Request;
use super::objects::Recipe;
use super::source_text::{Sources, has_includes};
use crate::fix::{DEBUG_OPTIONS, Fix, FixKind, OPTIMISED, Refusal};
use crate::sys::handles::{Device, Program};
use crate::sys::{Address, cl, text};

/// The options of an `options` fix, for a program that gave these.
fn replaced_options(fix_text: &str, given: &[u8]) -> Option<CString> {
    let words = given.split(|&byte| byte == b' ');
    let kept: Vec<_> = words.filter(|word| !DEBUG_OPTIONS.map(str::as_bytes).contains(word)).collect();
    let pieces: Vec<_> = fix_text.split(OPTIMISED).map(str::as_bytes).collect();
    CString::new(pieces.join(&kept.join(&b' ')[..])).ok()
}

impl Layer {
    fn replacements(&self, is_there: impl Fn(&str) -> bool) -> Vec<Fix> {
        let plan = self.with(|state| state.plan.clone());
        plan.iter().filter(|fix| fix.needs_source() && fix.kernel().is_some_and(&is_there)).cloned().collect()
    }

    fn count(&self, fixes: &[Fix], objection: Option<Refusal>) {
        self.with(|state| {
            for fix in fixes {
                match objection {
                    Some(why) => state.refused(fix.kind(), why),
                    None => state.applied(fix.kind()),
                }
            }
        });
    }

    /// The fixes for the kernels that a built program has.
    unsafe fn replacements_in(&self, program: Program) -> Vec<Fix> {
        if self.replacements(|_| true).is_empty() {
            return Vec::new();
        }
        // SAFETY: the caller vouches for the program.
        let names = unsafe { self.loader.ask(self.target_of(program)) }.text(cl::PROGRAM_KERNEL_NAMES);
        self.replacements(|kernel| names.split(|&byte| byte == b';').any(|name| name == kernel.as_bytes()))
    }

    pub(super) fn refuse_replacements(&self, sources: &Sources, why: Refusal) {
        self.count(&self.replacements(|kernel| sources.names(kernel)), Some(why));
    }

    /// A program has been built as it asked.
    pub(super) unsafe fn note_not_replaced(&mut self, program: Program, is_binary: bool) {
        // SAFETY: the caller vouches for the program.
        let missed = unsafe { self.replacements_in(program) };
        self.count(&missed, Some(if is_binary { Refusal::OnlyBinary } else { Refusal::DidNotBuild }));
        self.failed_log.take_if(|_| missed.is_empty());
    }

    /// Returns whether a replacement has been built, and now stands for the program.
    ///
    /// # Safety
    /// The program and the request's devices must be alive.
    pub(super) unsafe fn build_replacement(
        &mut self,
        program: Program,
        given: &Request,
        sources: &Sources,
    ) -> bool {
        let fixes = self.replacements(|kernel| sources.names(kernel));
        if fixes.is_empty() {
            return false;
        }
        let (mut recipe, mut options) = (given.recipe.clone(), given.options.clone());
        let mut own_folder = None;
        for fix in &fixes {
            match fix {
                Fix::Options { text, .. } => {
                    options = replaced_options(text, options.to_bytes()).map_or(options, Into::into);
                }
                Fix::Source { file, .. } => match std::fs::read(file) {
                    Ok(source) => {
                        own_folder = file.parent().filter(|_| has_includes(&source));
                        recipe = Recipe::new(vec![source], Vec::new());
                    }
                    Err(error) => {
                        self.failed_log = Some(format!("{}: {error}", file.display()).into());
                        return false;
                    }
                },
                _ => {}
            }
        }
        if let Some(folder) = own_folder.map(|folder| folder.as_os_str().as_encoded_bytes()) {
            let quote: &[u8] = if folder.contains(&b' ') { b"\"" } else { b"" };
            let joined = [b"-I ", quote, folder, quote, b" ", options.to_bytes()].concat();
            options = CString::new(joined).map_or(options, Into::into);
        }
        let (context, sources) = (given.context, Sources::read(&recipe, options.to_bytes()));
        let request = Request { recipe: recipe.clone(), context, devices: given.devices.clone(), options };
        let make = |layer: &Self| {
            let new = layer.make(context, &recipe).unwrap_or_default();
            if new != Program::NULL {
                layer.with(|state| state.set_target(program, Some(new), true));
            }
            new
        };
        // SAFETY: the caller's promise.
        unsafe {
            if self.build_as(program, request.clone(), &sources, make) != 0 {
                self.failed_log = Some(self.loader.build_log(self.target_of(program)));
                return false;
            }
            let present = self.replacements_in(program);
            self.is_skipped &= !present.is_empty();
            if !present.is_empty() {
                self.count(&present, None);
                self.note_sources(program, Some((&request, &sources)));
            }
            !present.is_empty()
        }
    }
}

#[allow(clippy::too_many_arguments)]
pub unsafe fn compile(
    layer: &mut Layer,
    program: Program,
    count: u32,
    devices: *const Device,
    options: *const c_char,
    header_count: u32,
    headers: *const Program,
    names: Address,
    notify: Address,
    data: Address,
) -> i32 {
    layer.pay_owed_wait();
    layer.with(|state| state.refused(FixKind::Builds, Refusal::CompileAndLink));
    layer.note_sources(program, None);
    let compile = |options| {
        // SAFETY: the program's arguments go on, with the program that stands for its own.
        layer.build_privately(program, (notify, data), |target, notify, data| unsafe {
            layer.loader.compile_program(
                target,
                count,
                devices,
                options,
                header_count,
                headers,
                names,
                notify,
                data,
            )
        })
    };
    // SAFETY: a driver cannot judge the options without reading them either.
    let given = unsafe { text(options) };
    let sources =
        layer.entry_of(program).and_then(|entry| entry.recipe).map(|recipe| Sources::read(&recipe, given));
    for fix in layer.replacements(|kernel| sources.as_ref().is_some_and(|it| it.names(kernel))) {
        let objection = match &fix {
            _ if notify != 0 => Refusal::Callback,
            Fix::Options { text, .. } => match replaced_options(text, given) {
                Some(options) if compile(options.as_ptr()) == 0 => {
                    layer.count(&[fix], None);
                    return 0;
                }
                _ => Refusal::DidNotBuild,
            },
            _ => Refusal::CompileAndLink,
        };
        layer.count(&[fix], Some(objection));
    }
    compile(options)
}

#[cfg(test)]
mod tests {
    use super::replaced_options;

    #[test]
    fn options_are_replaced_whole_or_stripped_of_debugging() {
        let given = b"-D N=3 -cl-opt-disable -g -I gate";
        assert_eq!(replaced_options("-D N=4", given).unwrap(), c"-D N=4");
        assert_eq!(replaced_options("{optimised} -w", given).unwrap(), c"-D N=3 -I gate -w");
    }
}
