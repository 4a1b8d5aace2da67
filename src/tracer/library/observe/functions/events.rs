//! Events, waits, and the commands that only order others.

use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::loader::About;
use crate::sys::{Address, read};

functions! { call, result;
    41 WaitForEvents clWaitForEvents(count: u32, list: Address) -> i32,
        then { call.waits_for(count, list) },
        always { call.collect = Collect::Now; };
    42 GetEventInfo clGetEventInfo(
        event: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32,
        then {
            // Some programs wait by asking until the answer is "complete".
            if name == cl::EVENT_COMMAND_EXECUTION_STATUS && value != 0 {
                call.add(Fact::WaitsFor { event: event as u64 });
                if read::<i32>(value) <= cl::COMPLETE {
                    call.collect = Collect::Now;
                }
            }
        };
    43 RetainEvent clRetainEvent(event: Address) -> i32, then { call.count_reference(event) };
    44 ReleaseEvent clReleaseEvent(event: Address) -> i32, then { call.count_reference(event) };
    45 GetEventProfilingInfo clGetEventProfilingInfo(
        event: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32,
        before {
            let queues = &call.process.queues;
            let queue = queues.any_forced().then(|| call.loader.ask(About::Event, event).number(cl::EVENT_COMMAND_QUEUE));
            if queue.flatten().is_some_and(|queue| queues.forced(queue).is_some()) {
                // This is what the driver would have said, had we left the queue alone.
                call.begin();
                call.end(cl::PROFILING_INFO_NOT_AVAILABLE);
                call.finish();
                return cl::PROFILING_INFO_NOT_AVAILABLE;
            }
        };
    81 SetEventCallback clSetEventCallback(event: Address, on: i32, notify: Address, data: Address) -> i32,
        before { callbacks::wrap_for_event(&mut notify, &mut data); },
        then {
            if on == cl::COMPLETE {
                call.add(Fact::WaitsFor { event: event as u64 });
            }
        };
    84 CreateUserEvent clCreateUserEvent(
        context: Address, status: Address
    ) -> Address, status status, then { call.subject(result) };
    85 SetUserEventStatus clSetUserEventStatus(event: Address, status: i32) -> i32;

    46 Flush clFlush(queue: Address) -> i32, then { call.subject(queue) };
    47 Finish clFinish(queue: Address) -> i32,
        before { let ticket = call.process.queues.next_ticket(); },
        then {
            call.subject(queue);
            call.collect = Collect::Finished(queue, ticket);
        };

    62 EnqueueMarker clEnqueueMarker(queue: Address, event: Address) -> i32,
        before {
            if event != 0 {
                call.event_at(event);
            }
        },
        then { call.enqueued(queue) };
    63 EnqueueWaitForEvents clEnqueueWaitForEvents(queue: Address, count: u32, list: Address) -> i32,
        then {
            call.enqueued(queue);
            call.waits_for(count, list);
        };
    64 EnqueueBarrier clEnqueueBarrier(queue: Address) -> i32, then { call.enqueued(queue) };
    105 EnqueueMarkerWithWaitList clEnqueueMarkerWithWaitList(
        queue: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event);
    106 EnqueueBarrierWithWaitList clEnqueueBarrierWithWaitList(
        queue: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event);
    72 EnqueueAcquireGLObjects clEnqueueAcquireGLObjects(
        queue: Address, object_count: u32, objects: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event);
    73 EnqueueReleaseGLObjects clEnqueueReleaseGLObjects(
        queue: Address, object_count: u32, objects: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event);
}
