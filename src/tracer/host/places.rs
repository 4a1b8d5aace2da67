//! Turns a stack into a place: the program's own line, and the library functions under it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::native::{Frame, Names};
use crate::record::{Encoder, Place, PlaceId};
use crate::tracer::ownership::{Owner, Ownership, python_function, users_frame};

/// Library functions are kept to this depth under a line.
const DEEPEST: usize = 24;
/// Past this many places no library function is added, so that a long run's memory stays flat.
const MOST_PLACES: usize = 1 << 16;

/// The innermost frame comes first.
#[derive(Clone)]
pub enum Stack {
    Native(Arc<[Frame]>),
    Python(Arc<[py_spy::Frame]>),
}

impl Stack {
    /// False if it is all a driver's or a library's.
    pub fn may_be_own(&self) -> bool {
        match self {
            Self::Native(frames) => frames.iter().any(Frame::may_be_own),
            Self::Python(_) => true,
        }
    }

    /// Whether two native stacks are at much the same spot of the program's own code.
    pub fn is_near(&self, other: &Self) -> bool {
        let (Self::Native(ours), Self::Native(theirs)) = (self, other) else { return false };
        let [ours, theirs] = [ours, theirs].map(|frames| frames.iter().find(|frame| frame.may_be_own()));
        ours.zip(theirs).is_some_and(|(ours, theirs)| ours.is_near(theirs))
    }
}

pub struct Places {
    ownership: Ownership,
    python_owners: FxHashMap<String, Owner>,
    native: Names,
    ids: FxHashMap<Place, PlaceId>,
}

impl Places {
    pub fn new(ownership: Ownership) -> Self {
        let native = Names::new(ownership.clone());
        Self { ownership, python_owners: FxHashMap::default(), native, ids: FxHashMap::default() }
    }

    /// None if no frame is the program's own.
    pub fn of(&mut self, stack: &Stack, encoder: &mut Encoder) -> Option<PlaceId> {
        let (own, mut functions) = match stack {
            Stack::Native(frames) => self.native.path(frames)?,
            Stack::Python(frames) => self.python_path(frames)?,
        };
        functions.dedup();
        let mut id = *self.ids.entry(own).or_insert_with_key(|own| encoder.place(own.clone()));
        for function in functions.into_iter().take(DEEPEST) {
            let place = Place { parent: Some(id), function, file: None, line: None };
            if self.ids.len() >= MOST_PLACES && !self.ids.contains_key(&place) {
                break;
            }
            id = *self.ids.entry(place).or_insert_with_key(|place| encoder.place(place.clone()));
        }
        Some(id)
    }

    /// The program's own line, and the functions under it, outermost first.
    fn python_path(&mut self, frames: &[py_spy::Frame]) -> Option<(Place, Vec<String>)> {
        let owners: Vec<_> = frames.iter().map(|frame| self.owner(&frame.filename)).collect();
        let (under, from_own) = frames.split_at(users_frame(&owners)?);
        let own = &from_own[0];
        let line = u32::try_from(own.line).ok().filter(|&line| line > 0);
        let own = Place { parent: None, function: own.name.clone(), file: Some(own.filename.clone()), line };
        let mut functions = Vec::new();
        for frame in under.iter().rev() {
            // What is imported says more than the machinery that imports it.
            if !frame.filename.contains("importlib") {
                functions.push(python_function(&frame.filename, &frame.name));
            }
        }
        Some((own, functions))
    }

    fn owner(&mut self, file: &str) -> Owner {
        if let Some(&owner) = self.python_owners.get(file) {
            return owner;
        }
        if self.python_owners.len() >= MOST_PLACES {
            self.python_owners.clear();
        }
        *self.python_owners.entry(file.into()).or_insert(self.ownership.of_python(file))
    }
}
