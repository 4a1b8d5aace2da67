//! A context, and the commands queued in it whose times have yet to be collected.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use opencl3::context::context::{CL_CONTEXT_PLATFORM, create_context, release_context};

use super::{ClResult, Device, Event, Owned};
use crate::engine::recorder::Recorder;
use crate::record::{Api, Nanos, Object};

pub struct Context {
    pub(super) owned: Owned,
    pub device: Rc<Device>,
    pub(super) uncollected: RefCell<Vec<Rc<Event>>>,
}

impl Context {
    pub fn new(device: &Rc<Device>) -> ClResult<Rc<Self>> {
        let properties = [CL_CONTEXT_PLATFORM, device.platform as isize, 0];
        let create = || create_context(&[device.handle], properties.as_ptr(), None, ptr::null_mut());
        let owned = Owned::create(
            &device.recorder,
            (Api::CreateContext, create),
            (Api::ReleaseContext, release_context),
            |_| Object::Context { device: Some(device.id) },
        )?;
        Ok(Rc::new(Self { owned, device: device.clone(), uncollected: RefCell::default() }))
    }

    pub fn recorder(&self) -> &Rc<Recorder> {
        &self.device.recorder
    }

    /// The commands queued since the last call, to be passed to [`Context::collect`] once they have ended.
    pub fn take_commands(&self) -> Vec<Rc<Event>> {
        self.uncollected.take()
    }

    /// Records the device times of commands that have ended, and returns how long the last one ran.
    pub fn collect(&self, ended: Vec<Rc<Event>>) -> Option<Nanos> {
        let now = self.recorder().now();
        let site = self.recorder().site.take();
        let raw: Vec<_> = ended.into_iter().map(|event| event.raw_times(now)).collect();
        self.recorder().site.set(site);
        if self.recorder().muted.get() {
            return None;
        }
        let mut encoder = self.recorder().encoder();
        let mut last = None;
        self.device.clock.borrow_mut().align(&raw, |times| {
            last = times.stamps.ok().map(|stamps| stamps.run.duration());
            encoder.times(times);
        });
        last
    }
}
