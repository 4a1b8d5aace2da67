//! The tables of kernel objects, memory objects, builds, and contexts and queues.

use rustc_hash::{FxHashMap, FxHashSet};

use super::sheet::{Cell, Column, Query, Sheet, Target, number, text};
use super::view::Kind;
use crate::capture::{BuildEntry, Capture, ObjectEntry, Share};
use crate::record::{Object, ObjectId, ProgramOrigin, Span};
use crate::ui::focus::Selection;
use crate::ui::names;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Family {
    #[default]
    Kernels,
    Memory,
    Programs,
    Queues,
}

impl Family {
    pub const ALL: [(Self, &str, &str); 4] = [
        (Self::Kernels, "Kernels", "Kernel objects, each with its program, cost and lifetime"),
        (Self::Memory, "Memory", "Buffers, images and SVM"),
        (Self::Programs, "Programs", "Every build, and why it was made"),
        (Self::Queues, "Queues", "Contexts and command queues"),
    ];

    pub fn of(object: Object) -> Self {
        match object {
            Object::Kernel { .. } => Self::Kernels,
            Object::Memory { .. } => Self::Memory,
            Object::Program { .. } => Self::Programs,
            Object::Context { .. } | Object::Queue { .. } | Object::Unknown => Self::Queues,
        }
    }

    /// Those that were alive at some time in `span`.
    pub fn members(self, capture: &Capture, span: Span) -> impl Iterator<Item = Row<'_>> {
        capture.objects.iter().filter(move |(_, entry)| {
            Self::of(entry.object) == self
                && entry.created.start < span.end
                && entry.destroyed_at.is_none_or(|end| end > span.start)
        })
    }

    pub fn table(self) -> Kind {
        let (noun, build): (_, fn(&Capture, &Query) -> Sheet) = match self {
            Self::Kernels => ("kernel object", kernels),
            Self::Memory => ("memory object", memory),
            Self::Programs => ("build", builds),
            Self::Queues => ("object", queues),
        };
        Kind { noun, absent: "None was alive here.", sort_by: "Id", descending: false, build }
    }
}

type Row<'a> = (ObjectId, &'a ObjectEntry);

fn sheet<'a>(
    capture: &'a Capture,
    query: &Query,
    family: Family,
    own: impl IntoIterator<Item = Column<Row<'a>>>,
) -> Sheet {
    let mut columns = vec![text("Id", "In order of creation.", |_, (id, _): &Row| Cell::Id(id.0))];
    columns.extend(own);
    columns.extend([
        number("Creation", "The time of the call that created it.", |_, (_, entry): &Row| {
            Cell::Time(entry.created.duration())
        }),
        number("Lifetime", "From its creation to its release.", |_, (_, entry): &Row| {
            entry.lifetime().map_or(Cell::text("alive"), Cell::Time)
        }),
    ]);
    let identify = |&(id, _): &Row| (Target::One(Selection::Object(id)), Share::Objects);
    Sheet::build(capture, query, family.members(capture, query.span), &columns, identify)
}

fn kernels(capture: &Capture, query: &Query) -> Sheet {
    let own = [
        text("Name", "", |capture, (_, entry): &Row| match entry.object {
            Object::Kernel { name, .. } => Cell::text(capture.text(name)),
            _ => Cell::Absent,
        }),
        number(
            "Program",
            "The program that it came from. Many objects of one program are one build.",
            |_, (_, entry): &Row| match entry.object {
                Object::Kernel { program, .. } => Cell::Id(program.0),
                _ => Cell::Absent,
            },
        ),
        number("Launches", "", |_, (_, entry): &Row| Cell::Count(entry.uses)),
    ];
    sheet(capture, query, Family::Kernels, own)
}

fn memory(capture: &Capture, query: &Query) -> Sheet {
    let own = [
        text("Kind", "", |_, (_, entry): &Row| Cell::text(names::object_kind(entry.object))),
        text("Host memory", "The flags that tie it to the host's memory.", |_, (_, entry): &Row| match entry
            .object
        {
            Object::Memory { backing, copied_in, .. } => Cell::text(names::backing(backing, copied_in)),
            _ => Cell::Absent,
        }),
        number("Size", "", |_, (_, entry): &Row| match entry.object {
            Object::Memory { bytes, .. } => Cell::Bytes(bytes),
            _ => Cell::Absent,
        }),
        number("Uses", "The commands that used it.", |_, (_, entry): &Row| Cell::Count(entry.uses)),
    ];
    sheet(capture, query, Family::Memory, own)
}

fn queues(capture: &Capture, query: &Query) -> Sheet {
    let own = [
        text("Kind", "", |_, (_, entry): &Row| Cell::text(names::object_kind(entry.object))),
        text("Device", "", |capture, (_, entry): &Row| match entry.object {
            Object::Context { device: Some(device) } | Object::Queue { device, .. } => {
                Cell::text(&capture.device(device).name)
            }
            _ => Cell::Absent,
        }),
    ];
    sheet(capture, query, Family::Queues, own)
}

struct BuildRow<'a> {
    build: &'a BuildEntry,
    why: &'static str,
    kernels: String,
}

fn builds(capture: &Capture, query: &Query) -> Sheet {
    let mut kernels = FxHashMap::<ObjectId, Vec<&str>>::default();
    for (_, entry) in capture.objects.iter() {
        if let Object::Kernel { program, name, .. } = entry.object {
            let (known, name) = (kernels.entry(program).or_default(), capture.text(name));
            if !known.contains(&name) {
                known.push(name);
            }
        }
    }
    let (mut sources, mut variants) = (FxHashSet::default(), FxHashSet::default());
    let rows = capture.objects.builds.iter().filter_map(|build| {
        let entry = capture.objects.get(build.program)?;
        let Object::Program { origin, digest, .. } = entry.object else { return None };
        let why = match (
            origin,
            sources.insert(digest),
            variants.insert((digest, capture.text(build.details.options))),
        ) {
            (ProgramOrigin::Binary, ..) => "from a binary",
            (ProgramOrigin::Linked, ..) => "linked",
            (_, true, _) => "first use",
            (_, false, true) => "other options",
            (_, false, false) => "the same again",
        };
        let is_in_scope =
            build.span.start < query.span.end && entry.destroyed_at.is_none_or(|end| end > query.span.start);
        is_in_scope.then(|| BuildRow {
            build,
            why,
            kernels: kernels.get(&build.program).map_or(String::new(), |names| names.join(", ")),
        })
    });
    let columns = [
        text("Id", "The program.", |_, row: &BuildRow| Cell::Id(row.build.program.0)),
        text("Kernels", "Those that were made from it.", |_, row| Cell::text(&row.kernels)),
        text("Why", "Whether this source, and these options, had been built before.", |_, row| {
            Cell::text(row.why)
        }),
        number(
            "Build",
            "The time of the call. Some drivers compile later, at the first launch.",
            |_, row| Cell::Time(row.build.span.duration()),
        ),
        text("Options", "", |capture, row| Cell::text(capture.text(row.build.details.options))),
    ];
    Sheet::build(capture, query, rows, &columns, |row| {
        (Target::One(Selection::Object(row.build.program)), Share::Compile)
    })
}
