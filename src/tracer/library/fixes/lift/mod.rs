//! Lifts one launch: copies its memory before and after it, and writes down all else that it was given.
//!
//! The copies are commands on the launch's own queue, each waiting for the one before, into mapped files. So nothing
//! here waits for the device, and the program's own wait for the launch is also the wait for the copies.

mod copies;
mod description;

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::objects::Built;
use super::{Layer, State};
use crate::lift_files as files;
use crate::sys::handles::{Device, Event, Kernel, Queue};
use crate::sys::loader::Loader;
use crate::sys::{cl, write};
use copies::Chain;
use description::{Description, Given};

/// The launcher's latest request.
#[derive(Default)]
pub struct Wanted {
    folder: PathBuf,
    kernel: Vec<u8>,
    /// How many more launches of that kernel come, with the one to lift. 0 once that is past.
    launches_left: u64,
}

/// A launch that this process is to lift.
pub struct Lift {
    loader: &'static Loader,
    folder: PathBuf,
    /// Or why it cannot be lifted.
    inputs: Result<(Arc<Built>, Vec<Given>), String>,
}

impl State {
    fn inputs_of(&self, kernel: Kernel) -> Result<(Arc<Built>, Vec<Given>), String> {
        let entry = &self.objects.kernels[&kernel];
        let built = self.objects.programs.get(&entry.program).and_then(|program| program.built.clone());
        let built =
            built.ok_or("its program is linked from parts, or made from SPIR-V or built-in kernels")?;
        if built.recipe.source().is_none() {
            return Err("its program is loaded as a binary. If the program keeps a cache, empty it".into());
        }
        if entry.has_settings {
            return Err(
                "it reaches memory through pointers that are not arguments (clSetKernelExecInfo)".into()
            );
        }
        let given =
            |(n, argument)| Given::of(argument, &self.objects).map_err(|why| format!("argument {n} {why}"));
        Ok((built, entry.arguments.iter().enumerate().map(given).collect::<Result<_, _>>()?))
    }
}

impl Layer {
    pub fn take_lift_request(&self, request: &[u8]) {
        let [folder, kernel, number, ..] = request.split(|&byte| byte == 0).collect::<Vec<_>>()[..] else {
            return;
        };
        let launches_left = str::from_utf8(number).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
        let wanted = Wanted { folder: crate::sys::path_from(folder), kernel: kernel.into(), launches_left };
        self.with(|state| {
            if state.lift.folder != wanted.folder {
                state.lift = wanted;
            }
        });
    }

    /// Counts a launch of the kernel.
    pub(super) fn lift_due(&self, kernel: Kernel) -> Option<Lift> {
        let lift = self.with(|state| {
            if state.lift.launches_left == 0
                || state.objects.kernels.get(&kernel)?.name.to_bytes() != state.lift.kernel
            {
                return None;
            }
            state.lift.launches_left -= 1;
            let (loader, folder) = (self.loader, state.lift.folder.clone());
            (state.lift.launches_left == 0).then(|| Lift { loader, folder, inputs: state.inputs_of(kernel) })
        })?;
        File::create_new(lift.folder.join(files::CLAIM)).is_ok().then_some(lift)
    }
}

impl Lift {
    /// Makes the launch with `enqueue`, whatever else happens. The program's event becomes that of the last copy.
    /// `shape` is the global size, the local size and the offset.
    ///
    /// # Safety
    /// The arguments must be the program's own for that launch.
    pub unsafe fn around(
        &self,
        queue: Queue,
        shape: [&[usize]; 3],
        waits_for: &[Event],
        event: *mut Event,
        enqueue: impl Fn(u32, *const Event, *mut Event) -> i32,
    ) -> i32 {
        // SAFETY: the caller's promise. The kernel's arguments are alive, or it could not be launched.
        let (mut chain, description) =
            unsafe { (Chain::new(self.loader, queue, waits_for), self.describe(queue, shape)) };
        let mut copied =
            description.and_then(|it| chain.copy_all(&it.stores, &self.folder, false).map(|()| it));
        let status = chain.add(enqueue);
        if status != 0 {
            copied = Err(format!("the launch failed with status {status}"));
        }
        let copied = copied.and_then(|it| chain.copy_all(&it.stores, &self.folder, true));
        if let Err(why) = copied.and_then(|()| chain.mark(&self.folder.join(files::DONE))) {
            let draft = self.folder.join(files::REFUSAL).with_extension("new");
            // If even this fails, the launcher says that no answer came.
            let _ = fs::write(&draft, why).and_then(|()| fs::rename(draft, self.folder.join(files::REFUSAL)));
        }
        if let Some(last) = chain.finish(status == 0 && !event.is_null()) {
            // SAFETY: the program has given this place for an event.
            unsafe { write(event, last) };
        }
        status
    }

    /// # Safety
    /// The queue and the kernel's arguments must be alive.
    unsafe fn describe(&self, queue: Queue, shape: [&[usize]; 3]) -> Result<Description, String> {
        let (built, arguments) = self.inputs.as_ref().map_err(String::clone)?;
        // SAFETY: the caller's promise, and a queue keeps its device alive.
        let (description, device) = unsafe {
            let device: Device =
                self.loader.ask(queue).number(cl::QUEUE_DEVICE).ok_or("its queue is not valid")?;
            (Description::new(self.loader, shape, arguments)?, self.loader.ask(device).text(cl::DEVICE_NAME))
        };
        self.save(built, &description.text, &device)
            .map_err(|error| format!("its files cannot be written: {error}"))?;
        Ok(description)
    }

    fn save(&self, built: &Built, description: &str, device: &[u8]) -> io::Result<()> {
        let save = |name: &str, bytes: &[u8]| fs::write(self.folder.join(name), bytes);
        for (n, file) in built.includes.files.iter().enumerate() {
            save(&files::included(n + 1), &file.bytes)?;
        }
        let mut meanings = Vec::new();
        for (from, name, file) in &built.includes.meanings {
            meanings
                .extend([format!("{from}\0").as_bytes(), name, format!("\0{file}\0").as_bytes()].concat());
        }
        save(files::INCLUDES, &meanings)?;
        save(files::SOURCE, built.recipe.source().unwrap_or_default())?;
        save(files::OPTIONS, &built.options)?;
        save(files::DEVICE, device)?;
        save(files::DESCRIPTION, description.as_bytes())
    }
}
