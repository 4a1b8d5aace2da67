//! Joins each picture to its call, and to a launch that hints at its form.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::scalars::Scalars;
use super::{Process, Stream, text};
use crate::picture::{Hints, ImageFormat};
use crate::record::{
    Call, CommandKind, Disturbance, Effect, Nanos, ObjectId, Shape, SiteId, Span, TraceRecord,
};
use crate::tracer::Snapshot;
use crate::tracer::picture_request::picture_file;
use crate::tracer::protocol::Fact;

/// A picture of memory that no launch has used waits this long for one.
const PATIENCE_NS: Nanos = 300_000_000;

#[derive(Clone, Copy)]
pub struct Picked {
    number: u32,
    request: u32,
    pick: u32,
    memory: u64,
    row_bytes: u64,
    image: Option<ImageFormat>,
}

impl Picked {
    pub fn of(fact: Fact) -> Option<Self> {
        let Fact::Picked { number, request, pick, memory, row_bytes, order, channel } = fact else {
            return None;
        };
        let image = (order != 0).then_some(ImageFormat { order, channel });
        Some(Self { number, request, pick, memory, row_bytes, image })
    }
}

/// A launch that was given some memory, and as which argument.
#[derive(Clone)]
struct Use {
    launch: Rc<(Scalars, Option<Shape>)>,
    argument: usize,
}

struct Asked {
    picked: Picked,
    call: Span,
    site: Option<SiteId>,
    object: Option<ObjectId>,
    is_launch: bool,
    used: Option<Use>,
}

/// Either part can come first.
#[derive(Default)]
struct Parts {
    asked: Option<Asked>,
    copied: Option<(Span, Result<Vec<u8>, String>)>,
}

#[derive(Default)]
pub struct Pictures {
    pub is_opencv: bool,
    last_uses: FxHashMap<ObjectId, Use>,
    /// By the library's number for each.
    open: FxHashMap<u32, Parts>,
}

impl Process {
    /// `kernel` is the handle of what the call launches.
    pub(super) fn note_for_pictures(&mut self, call: &Call, kernel: u64, picked: Option<Picked>) {
        let Pictures { last_uses, open, .. } = &mut self.pictures;
        let is_launch = call.command.as_ref().is_some_and(|command| command.kind == CommandKind::Kernel);
        match (&call.command, self.handles.scalars(kernel)) {
            (Some(command), Some(scalars)) if is_launch => {
                let launch = Rc::new((scalars.clone(), command.shape));
                for (argument, memory) in self.handles.memory_by_argument(kernel).iter().enumerate() {
                    if let Some(memory) = memory {
                        last_uses.insert(memory.object, Use { launch: launch.clone(), argument });
                    }
                }
            }
            (Some(command), _) if command.kind == CommandKind::Copy => {
                if let [from, to] = command.memory[..]
                    && let Some(used) = last_uses.get(&from.object).cloned()
                {
                    last_uses.insert(to.object, used);
                }
            }
            _ => {}
        }
        if let Some(picked) = picked {
            let object = self.handles.memory(picked.memory).map(|memory| memory.object);
            let asked = Asked { picked, call: call.span, site: call.site, object, is_launch, used: None };
            open.entry(picked.number).or_default().asked = Some(asked);
        }
        for asked in open.values_mut().flat_map(|parts| &mut parts.asked).filter(|asked| asked.used.is_none())
        {
            asked.used = asked.object.and_then(|object| last_uses.get(&object)).cloned();
        }
        if let (Some(object), Effect::Destroys) = (call.object, call.effect) {
            last_uses.remove(&object);
        }
    }

    pub(super) fn note_copy(&mut self, number: u32, span: Span, refusal: &[u8], stream: &Stream) {
        let Some(folder) = &stream.picture_folder else { return };
        let path = folder.join(picture_file(self.pid, number));
        let bytes = match refusal {
            [] => std::fs::read(&path).map_err(|error| format!("its copy cannot be read: {error}")),
            _ => Err(text(refusal)),
        };
        // One that stays goes with the folder.
        std::fs::remove_file(path).ok();
        self.pictures.open.entry(number).or_default().copied = Some((span, bytes));
    }
}

impl Pictures {
    /// Passes on those that are complete, or have waited long enough by `now`.
    pub fn flush(&mut self, now: Nanos, stream: &mut Stream) {
        let is_ready = |_: &u32, parts: &mut Parts| match (&parts.asked, &parts.copied) {
            (Some(asked), Some((_, bytes))) => {
                asked.used.is_some() || bytes.is_err() || now - asked.call.end > PATIENCE_NS
            }
            _ => false,
        };
        for (_, Parts { asked, copied }) in self.open.extract_if(is_ready) {
            let Some((asked, (copy, bytes))) = asked.zip(copied) else { continue };
            if bytes.is_ok() {
                let queued = asked.is_launch.then_some(asked.call.start);
                let disturbance = Disturbance { start: copy.start, end: copy.end, queued };
                stream.encoder.trace(&TraceRecord::Disturbance(disturbance));
            }
            stream.pictures.push(Snapshot {
                request: asked.picked.request,
                pick: asked.picked.pick as usize,
                site: asked.site,
                bytes,
                hints: hints(&asked, self.is_opencv),
                cost: copy.duration(),
            });
        }
    }
}

fn hints(Asked { picked, used, .. }: &Asked, is_opencv: bool) -> Hints {
    let mut hints = Hints {
        image: picked.image,
        row_bytes: Some(picked.row_bytes as usize).filter(|&bytes| bytes > 0),
        is_opencv,
        ..Hints::default()
    };
    if let Some(Use { launch, argument }) = used {
        let (scalars, shape) = &**launch;
        let size = |number: i32| usize::try_from(number).ok();
        hints.element = scalars.pointee(*argument);
        hints.following = scalars.integers().skip(argument + 1).map_while(|number| size(number?)).collect();
        hints.arguments = scalars.integers().flatten().filter_map(size).collect();
        hints.global = shape.iter().flat_map(|it| it.global).map(|size| size as usize).collect();
    }
    hints
}
