//! What the observer tells the fixes about calls that they do not change.

use super::objects::{MemoryEntry, QueueEntry};
use super::{Argument, Layer, State};
use crate::api::Api;
use crate::fix::Refusal;
use crate::sys::handles::{Context, Event, Kernel, Memory, Queue, Sampler};
use crate::sys::{Address, cl};

/// Something that a program has done, after which some fix must hold back.
pub enum Hazard {
    UnknownFunction,
    /// It has asked to hear of the end of a context or a program.
    WatchesEnds,
    MemoryDestructor(Memory),
    SharedMemory,
    EventCallback,
    KernelSettings(Kernel),
    QueueChanged(Queue),
}

impl Layer {
    pub fn note_hazard(&self, hazard: Hazard) {
        self.pay_owed_wait();
        self.with(|state| match hazard {
            Hazard::UnknownFunction => {
                state.has_unknown_function = true;
                state.drop_what_is_not_wanted();
            }
            Hazard::WatchesEnds => {
                state.watches_ends = true;
                state.drop_what_is_not_wanted();
            }
            Hazard::MemoryDestructor(memory) => {
                state.waits.objection = Some(Refusal::Callback);
                if let Some(entry) = state.objects.memory.get_mut(&memory) {
                    entry.form = Err(Refusal::Destructor);
                }
            }
            Hazard::SharedMemory => state.waits.objection = Some(Refusal::HostMemory),
            Hazard::EventCallback => {
                for queue in state.objects.queues.values_mut() {
                    queue.hazard = Some((queue.queued, Refusal::Callback));
                }
            }
            Hazard::KernelSettings(kernel) => {
                state.waits.objection = Some(Refusal::HostMemory);
                if let Some(entry) = state.objects.kernels.get_mut(&kernel) {
                    (entry.has_settings, entry.objection) = (true, Some(Refusal::Clone));
                }
            }
            Hazard::QueueChanged(queue) => {
                if let Some(entry) = state.objects.queues.get_mut(&queue) {
                    (entry.key, entry.is_in_order) = (Err(Refusal::Properties), false);
                }
            }
        });
    }

    /// A memory object has been made. `parent` is null unless it is a view.
    pub fn note_memory(&self, memory: Memory, flags: u64, parent: Memory) {
        self.with(|state| {
            let mut entry = MemoryEntry {
                references: 1,
                context: Context::NULL,
                form: Err(Refusal::Properties),
                root: memory,
                uses_host_memory: flags & cl::MEM_USE_HOST_PTR != 0,
                maps: 0,
            };
            if parent != Memory::NULL {
                (entry.form, entry.root) = (Err(Refusal::View), parent);
            }
            if let Some(parent) = state.objects.memory.get_mut(&parent) {
                parent.form = Err(Refusal::View);
                (entry.root, entry.uses_host_memory) = (parent.root, parent.uses_host_memory);
            }
            // The plain kinds have their entry already.
            state.objects.memory.entry(memory).or_insert(entry);
        });
    }

    pub fn note_sampler(&self, sampler: Sampler) {
        self.with(|state| state.objects.samplers.insert(sampler, ()));
    }

    /// `allocation` is its size and flags, or None if it is being freed.
    pub fn note_shared(&self, address: Address, allocation: Option<(usize, u64)>) {
        self.with(|state| match allocation {
            Some(allocation) => state.objects.shared.insert(address, allocation),
            None => state.objects.shared.remove(&address),
        });
    }

    pub fn note_map(&self, memory: Address, change: i32) {
        self.with(|state| {
            let root = state.objects.memory.get(&Memory(memory)).map(|entry| entry.root);
            if let Some(root) = root.and_then(|root| state.objects.memory.get_mut(&root)) {
                root.maps = root.maps.saturating_add_signed(change);
            }
        });
    }

    pub fn note_argument(&self, kernel: Kernel, index: u32, set: impl FnOnce(&mut Argument)) {
        self.with(|state| {
            let entry = state.objects.kernels.get_mut(&kernel);
            if let Some(argument) = entry.and_then(|entry| entry.arguments.get_mut(index as usize)) {
                set(argument);
            }
        });
    }

    /// The driver has accepted a command. `event` is null unless the program took it.
    pub fn note_command(&self, api: Api, queue: Queue, event: Event) {
        let loader = self.loader;
        self.with(|state| {
            let entry = state.objects.queues.entry(queue).or_insert_with(|| QueueEntry {
                loader,
                references: 1,
                context: Context::NULL,
                key: Err(Refusal::Properties),
                is_in_order: false,
                queued: 0,
                ended: 0,
                hazard: None,
            });
            entry.queued += 1;
            if let Some(why) = reaches_host(api) {
                entry.hazard = Some((entry.queued, why));
            }
            let (number, is_launch) =
                (entry.queued, matches!(api, Api::EnqueueNDRangeKernel | Api::EnqueueTask));
            state.waits.note_command(queue, number, event, is_launch);
        });
    }

    /// The command that was just queued reads or writes this memory.
    pub fn note_use(&self, queue: Queue, memory: Address) {
        self.with(|state| {
            if state.objects.is_host_visible(Memory(memory)) {
                state.note_hazard_in(queue, 0, Refusal::HostMemory);
            }
        });
    }

    /// The command that was just queued was a blocking one.
    pub fn note_blocked(&self, queue: Queue) {
        self.with(|state| {
            if let Some(entry) = state.objects.queues.get(&queue).filter(|entry| entry.is_in_order) {
                // If another thread has queued one meanwhile, it is not known which came first.
                let was_alone = entry.queued == self.queued_before + 1;
                state.note_ended(queue, self.queued_before + u64::from(was_alone));
            }
        });
    }
}

impl State {
    /// A wait must really wait for the queue's last command, or the one that many after it.
    pub(super) fn note_hazard_in(&mut self, queue: Queue, ahead: u64, why: Refusal) {
        if let Some(entry) = self.objects.queues.get_mut(&queue) {
            entry.hazard = Some((entry.queued + ahead, why));
        }
    }

    pub(super) fn note_ended(&mut self, queue: Queue, number: u64) {
        if let Some(entry) = self.objects.queues.get_mut(&queue) {
            entry.ended = entry.ended.max(number.min(entry.queued));
            self.waits.note_ended(queue, entry.ended);
        }
    }
}

/// None for the commands that have effects only on the device.
fn reaches_host(api: Api) -> Option<Refusal> {
    use Api::*;
    match api {
        EnqueueNDRangeKernel | EnqueueTask | EnqueueMigrateMemObjects => None,
        EnqueueCopyBuffer | EnqueueCopyBufferRect | EnqueueFillBuffer | EnqueueFillImage => None,
        EnqueueCopyImage | EnqueueCopyImageToBuffer | EnqueueCopyBufferToImage => None,
        EnqueueMarker | EnqueueMarkerWithWaitList | EnqueueBarrier | EnqueueBarrierWithWaitList => None,
        EnqueueReadBuffer | EnqueueReadBufferRect | EnqueueReadImage => Some(Refusal::Transfer),
        EnqueueWriteBuffer | EnqueueWriteBufferRect | EnqueueWriteImage => Some(Refusal::Transfer),
        EnqueueMapBuffer | EnqueueMapImage | EnqueueUnmapMemObject => Some(Refusal::Transfer),
        _ => Some(Refusal::OtherCommand),
    }
}
