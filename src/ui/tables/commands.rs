//! The table of commands, with their queued, submitted, started and ended times.

use itertools::Itertools;

use super::sheet::{Cell, Query, Sheet, Target, number, text};
use super::view::Kind;
use crate::capture::{CallEntry, Capture, CommandEntry, Share};
use crate::record::{Nanos, Stamps};
use crate::ui::focus::Selection;
use crate::ui::names;

pub const COMMANDS: Kind = Kind {
    noun: "command",
    absent: "Nothing was put in a queue here.",
    sort_by: "Queued",
    descending: false,
    build,
};

struct Row<'a> {
    call: &'a CallEntry,
    command: &'a CommandEntry,
    origin: Nanos,
}

impl Row<'_> {
    fn instant(&self, pick: fn(Stamps) -> Option<Nanos>) -> Cell {
        self.command
            .stamps()
            .ok()
            .and_then(pick)
            .map_or(Cell::Absent, |time| Cell::Instant(time - self.origin))
    }
}

fn build(capture: &Capture, query: &Query) -> Sheet {
    let frame = query.frame.and_then(|index| capture.frame(index));
    let calls: Box<dyn Iterator<Item = _>> = match frame {
        Some(frame) => Box::new(capture.calls_of(frame).sorted_by_key(|(_, call)| call.span.start)),
        None => Box::new(capture.calls_in_order(query.span)),
    };
    let mut queueing = calls.filter_map(|(_, call)| Some((call, capture.command_of(call)?))).peekable();
    let origin = queueing.peek().map_or(0, |(call, _)| call.span.start);
    let rows = queueing.map(|(call, command)| Row { call, command, origin });
    let columns = [
        text("Command", "", |capture, row: &Row| Cell::text(names::command(capture, row.call))),
        number("Ran for", "From started to ended.", |_, row| {
            Cell::time(row.command.run().map(|run| run.duration()))
        }),
        number("Queued", "When it entered its queue, counted from the first command's call.", |_, row| {
            row.instant(|stamps| Some(stamps.queued))
        }),
        number("Submitted", "When the driver handed it to the device.", |_, row| {
            row.instant(|stamps| stamps.submit)
        }),
        number("Started", "When the device began it.", |_, row| row.instant(|stamps| Some(stamps.run.start))),
        number("Ended", "When the device finished it.", |_, row| row.instant(|stamps| Some(stamps.run.end))),
        number("Call took", "The host's time in the call that queued it.", |_, row| {
            Cell::Time(row.call.span.duration())
        }),
        text("From", "The op or line that queued it.", |capture, row| {
            row.call.site().map_or(Cell::Absent, |site| Cell::Text(names::site(capture.site(site))))
        }),
    ];
    let identify = |row: &Row| {
        (Target::One(Selection::Call(row.command.call)), row.command.share().unwrap_or(Share::Api))
    };
    Sheet::build(capture, query, rows, &columns, identify)
}
