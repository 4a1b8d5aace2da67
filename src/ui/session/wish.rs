//! Pictures that are asked of a traced program, and those that come.

use std::sync::Arc;

use crate::capture::{StageKind, Stages};
use crate::picture::{Guess, guess};
use crate::record::{Nanos, SiteId};
use crate::tracer::Snapshot;
use crate::tracer::picture_request::{Pick, READ, Request, UPLOAD};

/// One picture to ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// 0 for the input's pane, and 1 for the other.
    pub side: usize,
    pub kind: StageKind,
    /// Among the frame's stages. None is the next of its kind to come.
    pub position: Option<usize>,
    /// Which of a launch's memory arguments.
    pub memory: usize,
}

/// A request, and what each of its picks stands for.
#[derive(Clone, Debug)]
pub struct WantedPictures {
    pub request: Request,
    pub targets: Vec<Target>,
}

impl Target {
    pub fn next(kind: StageKind) -> Self {
        Self { side: usize::from(kind != StageKind::Upload), kind, position: None, memory: 0 }
    }
}

impl WantedPictures {
    /// The first upload and the first read, since a short program may end before it can be asked for more.
    pub fn first() -> Self {
        Self::new(0, [StageKind::Upload, StageKind::Read].map(Target::next).into(), &Stages::default())
    }

    pub fn new(id: u32, targets: Vec<Target>, stages: &Stages) -> Self {
        let word = |kind: &StageKind| match kind {
            StageKind::Upload => UPLOAD.to_owned(),
            StageKind::Read => READ.to_owned(),
            StageKind::Launch(kernel) => kernel.clone(),
        };
        let pick = |target: &Target| {
            let steps = target.position.map_or(vec![&target.kind], |position| stages.leading_to(position));
            Pick { steps: steps.into_iter().map(word).collect(), memory: target.memory }
        };
        let request = Request { id, in_turn: stages.is_loop, picks: targets.iter().map(pick).collect() };
        Self { request, targets }
    }
}

/// A [`Snapshot`], with a guess at its form.
pub struct Answer {
    pub request: u32,
    pub pick: usize,
    pub site: Option<SiteId>,
    pub picture: Result<(Arc<Vec<u8>>, Guess), String>,
    pub cost: Nanos,
}

impl From<Snapshot> for Answer {
    fn from(Snapshot { request, pick, site, bytes, hints, cost }: Snapshot) -> Self {
        let picture = bytes.map(|bytes| {
            let guess = guess(&bytes, &hints);
            (Arc::new(bytes), guess)
        });
        Self { request, pick, site, picture, cost }
    }
}
