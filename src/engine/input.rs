//! The engine's side of a source: preloading, pacing, and recording the time spent waiting for it.

use std::sync::Arc;
use std::time::Duration;

use super::error::EngineError;
use super::recorder::Recorder;
use super::{Playback, Settings};
use crate::picture::Picture;
use crate::record::{Api, Level, Nanos};
use crate::source::{Feed, Next, SourceInfo, SourceSpec};

const MAX_PRELOAD_BYTES: u64 = 4 << 30;
/// The pace of sources that have none of their own.
const DEFAULT_FPS: f64 = 30.0;
/// A wait ends after this long at most, so that orders are heard.
const WAIT_SLICE: Duration = Duration::from_millis(40);

pub enum Poll {
    Frame(Arc<Picture>),
    NotYet,
    Ended,
}

pub struct Input {
    spec: SourceSpec,
    preload: Option<u32>,
    pub info: SourceInfo,
    /// None once the frames are preloaded.
    feed: Option<Feed>,
    pub preloaded: Vec<Arc<Picture>>,
    position: usize,
    /// When the next paced frame is due.
    due: Nanos,
}

impl Input {
    pub fn open(recorder: &Recorder, settings: &Settings, looping: bool) -> Result<Self, EngineError> {
        let (spec, preload) = (settings.source.clone(), settings.preload);
        let feed = recorder.span(Api::AwaitDecoder, || Feed::open(&spec, looping && preload.is_none()))?;
        let info = feed.info().clone();
        let mut input =
            Self { spec, preload, info, feed: Some(feed), preloaded: Vec::new(), position: 0, due: 0 };
        if let Some(frames) = preload {
            input.preload(recorder, frames)?;
        }
        Ok(input)
    }

    /// A source with fewer frames gives all that it has.
    fn preload(&mut self, recorder: &Recorder, frames: u32) -> Result<(), EngineError> {
        let mut bytes = 0;
        while self.preloaded.len() < frames as usize {
            match self.take(recorder, true)? {
                Poll::Frame(picture) => {
                    let expected = self
                        .info
                        .frame_count
                        .filter(|_| self.info.ends)
                        .unwrap_or(u64::MAX)
                        .min(frames.into());
                    let size = picture.data.len() as u64;
                    bytes += size;
                    self.preloaded.push(picture);
                    if bytes + size * expected.saturating_sub(self.preloaded.len() as u64) > MAX_PRELOAD_BYTES
                    {
                        return Err(EngineError::Preload { frames, most_bytes: MAX_PRELOAD_BYTES });
                    }
                }
                Poll::NotYet => {}
                Poll::Ended => break,
            }
        }
        recorder.span(Api::AwaitDecoder, || self.feed = None);
        self.info = SourceInfo { ends: false, live: false, ..self.info.clone() };
        Ok(())
    }

    pub fn serves(&self, settings: &Settings) -> bool {
        (&self.spec, self.preload) == (&settings.source, settings.preload)
    }

    /// Goes back to the first preloaded frame, so that equal runs see equal frames.
    pub fn rewind_preloaded(&mut self) {
        self.position = 0;
    }

    pub fn set_looping(&mut self, looping: bool) {
        if let Some(feed) = &mut self.feed {
            feed.set_looping(looping);
        }
    }

    /// The next frame, if it is ready and due. With `wait`, waits a short while for that.
    pub fn poll(&mut self, recorder: &Recorder, playback: Playback, wait: bool) -> Result<Poll, EngineError> {
        if !playback.paced || playback.paused || self.info.live {
            return self.take(recorder, wait);
        }
        let now = recorder.now();
        if now < self.due {
            if wait {
                let left = Duration::from_nanos((self.due - now) as u64);
                recorder.span(Api::Pacing, || std::thread::sleep(left.min(WAIT_SLICE)));
            }
            return Ok(Poll::NotYet);
        }
        let poll = self.take(recorder, wait)?;
        if let Poll::Frame(_) = poll {
            let period = (1e9 / self.info.rate_fps.unwrap_or(DEFAULT_FPS).max(0.01)) as Nanos;
            // Time lost to a slow frame is not made up in a burst.
            self.due = period + if now - self.due < period { self.due } else { now };
        }
        Ok(poll)
    }

    fn take(&mut self, recorder: &Recorder, wait: bool) -> Result<Poll, EngineError> {
        let Some(feed) = &mut self.feed else {
            let picture = self.preloaded.get(self.position).cloned();
            self.position = (self.position + 1) % self.preloaded.len().max(1);
            return Ok(picture.map_or(Poll::Ended, Poll::Frame));
        };
        let mut next = feed.next(Duration::ZERO)?;
        if wait && matches!(next, Next::Pending) {
            let api = if self.info.live { Api::AwaitCamera } else { Api::AwaitDecoder };
            next = recorder.span(api, || feed.next(WAIT_SLICE))?;
        }
        Ok(match next {
            Next::Frame(picture) => Poll::Frame(picture),
            Next::End => Poll::Ended,
            Next::Pending => Poll::NotYet,
            Next::Notice(text) => {
                recorder.note(Level::Warning, text);
                Poll::NotYet
            }
        })
    }
}
