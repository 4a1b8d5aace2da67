//! A few words in the toolbar on what the producer is doing just now.

use std::time::{Duration, Instant};

use eframe::egui::{Id, Ui};

use crate::capture::Capture;
use crate::record::{Api, Nanos, Span};
use crate::ui::Cx;
use crate::ui::focus::Scope;
use crate::ui::session::{Origin, Session, State};

const RATE_OVER_NS: Nanos = 1_500_000_000;
/// A rate is out of date when no frame has come for this long, or for three frames' time if that is longer.
const STALE: Duration = Duration::from_secs(2);

pub fn words(ui: &Ui, cx: &Cx, session: &Session, is_paused: bool) -> String {
    let (state, is_building) = {
        let live = cx.store.live();
        (live.state.clone(), live.is_building)
    };
    let is_held = matches!(&session.origin, Origin::Pipeline(pipeline) if pipeline.is_held());
    let is_flowing = state == State::Running && !is_paused && !is_building;
    let quiet_for = quiet_for(ui, cx.capture.frame_count(), is_flowing);
    let builds = [Api::BuildProgram, Api::CompileProgram, Api::LinkProgram].map(Api::name);
    match state {
        _ if is_held => "measuring…".into(),
        State::Failed(_) | State::Died(_) | State::SourceEnded | State::Ended => "stopped".into(),
        _ if is_building
            || cx
                .capture
                .traced
                .open_calls(&cx.capture.threads)
                .any(|call| builds.contains(&&*call.name)) =>
        {
            "building…".into()
        }
        State::Starting | State::Dismissed => "starting…".into(),
        State::Running if is_paused => "paused".into(),
        State::Running => {
            ui.ctx().request_repaint_after(Duration::from_secs(1));
            match latest_rate(cx.capture) {
                Some(fps) if quiet_for > STALE && quiet_for.as_secs_f64() * fps > 3.0 => {
                    format!("no frame for {} s", quiet_for.as_secs())
                }
                Some(fps) => format!("{fps:.*} fps", usize::from(fps < 10.0)),
                None => "running".into(),
            }
        }
    }
}

/// For how long frames have been expected, and none has come.
fn quiet_for(ui: &Ui, frames: u32, is_flowing: bool) -> Duration {
    ui.data_mut(|data| {
        let (seen, since) = data.get_temp_mut_or(Id::unique("latest frame"), (frames, Instant::now()));
        if *seen != frames || !is_flowing {
            (*seen, *since) = (frames, Instant::now());
        }
        since.elapsed()
    })
}

/// The one time of a frame stands with the findings. This only shows that frames are coming.
fn latest_rate(capture: &Capture) -> Option<f64> {
    let end = capture.frames().last().filter(|_| !capture.is_one_run())?.span.end;
    let stretch = Scope::of_stretch(capture, capture.frame_count().saturating_sub(1)).span;
    let recent = capture.frames_touching(stretch.intersect(Span::new(end - RATE_OVER_NS, end)));
    let steady: Vec<_> = recent.iter().rev().take(2_000).filter(|frame| !frame.warm_up).collect();
    let time: Nanos = steady.iter().map(|frame| frame.wall()).sum();
    (time > 0).then(|| steady.len() as f64 * 1e9 / time as f64)
}
