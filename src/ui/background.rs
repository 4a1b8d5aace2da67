//! Work that must stay off the window's thread.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use eframe::egui::Context;

use super::session::Store;
use crate::capture::Capture;
use crate::engine::worker::WorkerError;
use crate::experiment::Watch;

const PROGRESS_REPAINT: Duration = Duration::from_millis(80);
/// A value that only new records have made stale is worked out again this often at most…
const LEAST_REST: Duration = Duration::from_millis(500);
/// …and its thread rests this many times as long as it worked.
const REST_FACTOR: u32 = 10;

/// What a task and its owner share.
pub struct Progress {
    fraction: AtomicU32,
    doing: Mutex<String>,
    /// What it has found so far.
    results: Mutex<Vec<String>>,
    cancelled: AtomicBool,
    ctx: Context,
}

impl Progress {
    pub fn set(&self, fraction: f32) {
        self.fraction.store(fraction.to_bits(), Ordering::Relaxed);
        self.ctx.request_repaint_after(PROGRESS_REPAINT);
    }

    pub fn fraction(&self) -> f32 {
        f32::from_bits(self.fraction.load(Ordering::Relaxed))
    }

    pub fn tell(&self, fraction: f32, doing: &str) {
        doing.clone_into(&mut self.doing.lock().unwrap_or_else(PoisonError::into_inner));
        self.set(fraction);
    }

    pub fn add_result(&self, text: &str) {
        self.results.lock().unwrap_or_else(PoisonError::into_inner).push(text.into());
        self.ctx.request_repaint();
    }

    /// Lets an experiment report here.
    pub fn watched<T>(&self, work: impl FnOnce(Watch) -> T) -> T {
        work(Watch {
            progress: &|fraction, doing| self.tell(fraction, doing),
            result: &|text| self.add_result(text),
            cancelled: &|| self.is_cancelled(),
        })
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// A thread with one result. Dropping this cancels it.
pub struct Task<T> {
    result: Receiver<anyhow::Result<T>>,
    progress: Arc<Progress>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(ctx: &Context, work: impl FnOnce(&Progress) -> anyhow::Result<T> + Send + 'static) -> Self {
        let progress = Arc::new(Progress {
            fraction: 0.into(),
            doing: Mutex::default(),
            results: Mutex::default(),
            cancelled: false.into(),
            ctx: ctx.clone(),
        });
        let (sender, result) = mpsc::channel();
        let shared = progress.clone();
        thread::spawn(move || {
            sender.send(work(&shared)).ok();
            shared.ctx.request_repaint();
        });
        Self { result, progress }
    }

    pub fn fraction(&self) -> f32 {
        self.progress.fraction()
    }

    pub fn doing(&self) -> String {
        self.progress.doing.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn results(&self) -> Vec<String> {
        self.progress.results.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Asks it to end early. It still gives a result.
    pub fn cancel(&self) {
        self.progress.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled()
    }

    pub fn wait(self) {
        self.result.recv().ok();
    }

    /// The result, once. Drop the task then.
    pub fn poll(&self) -> Option<anyhow::Result<T>> {
        match self.result.try_recv() {
            Ok(result) => Some(result),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => {
                Some(Err(anyhow!("a background task failed: see the terminal")))
            }
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.progress.cancelled.store(true, Ordering::Relaxed);
    }
}

/// A value that is worked out from the capture in the background, and kept up to date while it is asked for.
pub struct Derived<Key, Value> {
    value: Option<(Key, Value)>,
    /// The key and the store's revision of the latest run.
    asked: Option<(Key, u64)>,
    running: Option<Task<(Key, Value, Duration)>>,
    rest_until: Instant,
}

impl<Key, Value> Default for Derived<Key, Value> {
    fn default() -> Self {
        Self { value: None, asked: None, running: None, rest_until: Instant::now() }
    }
}

impl<Key: Clone + PartialEq + Send + 'static, Value: Send + 'static> Derived<Key, Value> {
    /// The latest value and the key that it is for, which for a moment can be an earlier one.
    pub fn get(
        &mut self,
        store: &Arc<Store>,
        key: &Key,
        compute: impl FnOnce(&Capture, &Key) -> Value + Send + 'static,
    ) -> Option<&(Key, Value)> {
        if let Some(result) = self.running.as_ref().and_then(Task::poll) {
            self.running = None;
            if let Ok((key, value, took)) = result {
                self.value = Some((key, value));
                self.rest_until = Instant::now() + LEAST_REST.max(took * REST_FACTOR);
            }
        }
        let revision = store.revision();
        let rest = match &self.asked {
            _ if self.running.is_some() => None,
            Some((asked, at)) if asked == key => {
                (*at != revision).then(|| self.rest_until.saturating_duration_since(Instant::now()))
            }
            _ => Some(Duration::ZERO),
        };
        match rest {
            Some(Duration::ZERO) => {
                self.asked = Some((key.clone(), revision));
                let (shared, key) = (store.clone(), key.clone());
                self.running = Some(Task::spawn(&store.ctx, move |_| {
                    let started = Instant::now();
                    let value = compute(&shared.read().capture, &key);
                    Ok((key, value, started.elapsed()))
                }));
            }
            Some(rest) => store.ctx.request_repaint_after(rest),
            None => {}
        }
        #[cfg(test)]
        if self.running.is_some() {
            super::testing::PANEL_WAITS.set(true);
        }
        self.value.as_ref()
    }
}

/// What a slow look at the machine found, such as its devices.
pub struct Survey<T> {
    look: fn() -> Result<T, WorkerError>,
    running: Option<Task<T>>,
    result: Option<Result<T, String>>,
}

impl<T: Send + 'static> Survey<T> {
    pub fn new(look: fn() -> Result<T, WorkerError>) -> Self {
        Self { look, running: None, result: None }
    }

    pub fn start(&mut self, ctx: &Context) {
        let look = self.look;
        self.running = Some(Task::spawn(ctx, move |_| Ok(look()?)));
    }

    pub fn poll(&mut self) {
        if let Some(result) = self.running.as_ref().and_then(Task::poll) {
            (self.running, self.result) = (None, Some(result.map_err(|error| error.to_string())));
        }
    }

    pub fn is_untried(&self) -> bool {
        self.running.is_none() && self.result.is_none()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn found(&self) -> Option<&T> {
        self.result.as_ref()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&String> {
        self.result.as_ref()?.as_ref().err()
    }
}
