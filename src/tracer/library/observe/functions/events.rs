//! Events, waits, and the commands that only order others.

use crate::fixes::{Hazard, waits};
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::handles::{Context, Event, Memory, Queue};
use crate::sys::{Address, read, slice};

functions! { call, result, exported: true;
    41 WaitForEvents clWaitForEvents(count: u32, list: *const Event) -> i32,
        fixed waits::wait_for_events,
        then {
            call.waits_for(slice(list, count as usize));
            if !call.is_skipped() {
                call.has_seen_complete(slice(list, count as usize));
            }
        },
        always {
            if !call.is_skipped() {
                call.has_waited(Collect::Now);
            }
        };
    42 GetEventInfo clGetEventInfo(
        event: Event, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32,
        fixed waits::get_event_info,
        then {
            // Some programs wait by asking until the answer is "complete".
            if name == cl::EVENT_COMMAND_EXECUTION_STATUS && value != 0 {
                call.add(Fact::WaitsFor { event: event.bits() });
                let status = read(value as *const i32);
                if status <= cl::COMPLETE {
                    call.has_waited(Collect::Now);
                } else {
                    call.has_looked_in_vain();
                }
                if status == cl::COMPLETE {
                    call.has_seen_complete(&[event]);
                }
            }
        };
    43 RetainEvent clRetainEvent(event: Event) -> i32, then { call.count_reference(event.bits()) };
    44 ReleaseEvent clReleaseEvent(event: Event) -> i32,
        before {
            // Its handle may come to stand for another command.
            call.tell(|layer| layer.forget_event(event));
            call.process.host_memory.settle(|map| {
                if map.event == event && map.ticket.is_none() {
                    map.event = Event::NULL;
                }
                false
            });
        },
        then { call.count_reference(event.bits()) };
    45 GetEventProfilingInfo clGetEventProfilingInfo(
        event: Event, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32,
        fixed waits::get_event_times,
        before {
            let queues = &call.process.queues;
            // SAFETY: the driver checks the event for this question as it would for the program's.
            let queue = || unsafe { call.loader.ask(event) }.number(cl::EVENT_COMMAND_QUEUE);
            if queues.any_forced() && queue().is_some_and(|queue| queues.forced(queue).is_some()) {
                // This is what the driver would have said, had we left the queue alone.
                call.begin();
                call.end(cl::PROFILING_INFO_NOT_AVAILABLE);
                call.finish();
                return cl::PROFILING_INFO_NOT_AVAILABLE;
            }
        };
    81 SetEventCallback clSetEventCallback(event: Event, on: i32, notify: Address, data: Address) -> i32,
        before {
            callbacks::wrap_for_event(&mut notify, &mut data);
            call.note_hazard(Hazard::EventCallback);
        },
        then {
            if on == cl::COMPLETE {
                call.add(Fact::WaitsFor { event: event.bits() });
            }
        };
    84 CreateUserEvent clCreateUserEvent(
        context: Context, status: *mut i32
    ) -> Event, status status,
        fixed waits::create_user_event,
        then { call.subject(result.bits()) };
    85 SetUserEventStatus clSetUserEventStatus(event: Event, status: i32) -> i32,
        then {
            call.subject(event.bits());
            call.tell(|layer| layer.count_user_events(-1));
        };

    46 Flush clFlush(queue: Queue) -> i32, then { call.subject(queue.bits()) };
    47 Finish clFinish(queue: Queue) -> i32,
        fixed waits::finish,
        before { let ticket = call.process.queues.next_ticket(); },
        then {
            call.subject(queue.bits());
            if !call.is_skipped() {
                call.has_seen_end_of(queue);
                call.has_waited(Collect::Finished(queue, ticket));
            }
        };

    62 EnqueueMarker clEnqueueMarker(queue: Queue, event: *mut Event) -> i32,
        then { call.enqueued(queue, read(event), true) };
    63 EnqueueWaitForEvents clEnqueueWaitForEvents(queue: Queue, count: u32, list: *const Event) -> i32,
        then {
            call.enqueued(queue, Event::NULL, false);
            call.waits_for(slice(list, count as usize));
        };
    64 EnqueueBarrier clEnqueueBarrier(queue: Queue) -> i32, then { call.enqueued(queue, Event::NULL, false) };
    105 EnqueueMarkerWithWaitList clEnqueueMarkerWithWaitList(
        queue: Queue, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event);
    106 EnqueueBarrierWithWaitList clEnqueueBarrierWithWaitList(
        queue: Queue, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event);
    72 EnqueueAcquireGLObjects clEnqueueAcquireGLObjects(
        queue: Queue, object_count: u32, objects: *const Memory, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event);
    73 EnqueueReleaseGLObjects clEnqueueReleaseGLObjects(
        queue: Queue, object_count: u32, objects: *const Memory, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event);
}
