use std::sync::mpsc::Sender;

use super::*;
use crate::picture::{Format, Layout, Picture};

const PATIENCE: Duration = Duration::from_secs(60);
/// Two of these do not fit the replay's budget.
const LARGE: u32 = 6000;

fn numbered(number: u8, side: u32) -> Next {
    let mut picture = Picture::zeroed(Layout { format: Format::Gray, width: side, height: side });
    picture.data[0] = number;
    Next::Frame(Arc::new(picture))
}

/// Delivers what the test sends it. Its `rewound` disconnects when it is dropped.
struct Puppet {
    script: Receiver<Item>,
    rewound: Sender<()>,
}

impl Reader for Puppet {
    fn read(&mut self) -> Item {
        self.script.recv().expect("the decoder panics when its script ends")
    }

    fn rewind(&mut self) -> Result<(), SourceError> {
        self.rewound.send(()).unwrap();
        Ok(())
    }
}

fn puppet(items: Vec<Next>, ends: bool, live: bool) -> (Feed, Sender<Item>, Receiver<()>) {
    let (strings, script) = mpsc::channel();
    let (rewound, rewinds) = mpsc::channel();
    for item in items {
        strings.send(Ok(item)).unwrap();
    }
    let info = SourceInfo { name: "puppet".into(), rate_fps: None, frame_count: None, ends, live };
    let open = move || Ok((info, Box::new(Puppet { script, rewound }) as Box<dyn Reader>));
    (Feed::start(open, live.then_some(3), false).unwrap(), strings, rewinds)
}

/// A digit for a frame, `!` for a notice and `.` for the end.
fn take(feed: &mut Feed, count: usize) -> String {
    let sign = |_| match feed.next(PATIENCE).unwrap() {
        Next::Frame(picture) => char::from(b'0' + picture.data[0]),
        Next::Notice(_) => '!',
        Next::End => '.',
        Next::Pending => '?',
    };
    (0..count).map(sign).collect()
}

fn pass(side: u32) -> Vec<Next> {
    vec![Next::Notice("stray".into()), numbered(0, side), numbered(1, side), Next::End]
}

#[test]
fn looping_restarts_an_ended_source_and_stops_at_the_next_end() {
    for (side, rewinds_expected) in [(1, 0), (LARGE, 2)] {
        let (mut feed, _strings, rewinds) = puppet((0..3).flat_map(|_| pass(side)).collect(), true, false);
        assert_eq!(take(&mut feed, 5), "!01..");
        feed.set_looping(true);
        assert_eq!(take(&mut feed, 3), "010");
        feed.set_looping(false);
        assert_eq!(take(&mut feed, 3), "1..");
        drop(feed);
        assert_eq!(rewinds.iter().count(), rewinds_expected, "a short clip is decoded once");
    }
}

#[test]
fn a_still_repeats_without_being_decoded_again() {
    let (mut feed, _strings, rewinds) = puppet(vec![numbered(7, 2 * LARGE), Next::End], false, false);
    assert_eq!(take(&mut feed, 4), "7777");
    drop(feed);
    assert_eq!(rewinds.iter().count(), 0);
}

#[test]
fn frames_come_before_the_error_and_a_panic_is_an_error() {
    let (mut feed, strings, _) = puppet(vec![numbered(0, 1), numbered(1, 1)], true, false);
    assert_eq!(take(&mut feed, 2), "01");
    assert!(matches!(feed.next(Duration::ZERO), Ok(Next::Pending)));
    strings.send(Ok(numbered(2, 1))).unwrap();
    drop(strings);
    assert_eq!(take(&mut feed, 1), "2");
    assert!(matches!(feed.next(PATIENCE), Err(SourceError::Stopped)));
}

#[test]
fn a_camera_drops_stale_frames_but_no_notice() {
    let items = vec![numbered(0, 1), Next::Notice("corrupt".into()), numbered(1, 1), numbered(2, 1)];
    let (mut feed, strings, gone) = puppet(items, false, true);
    strings.send(Err(CameraProblem::Unplugged.at(3))).unwrap();
    assert!(gone.recv().is_err());
    assert_eq!(take(&mut feed, 2), "!2");
    assert!(feed.next(PATIENCE).unwrap_err().to_string().starts_with("camera 3 was unplugged"));
}

#[test]
fn a_stalled_camera_is_reported_and_left_behind() {
    let (mut feed, strings, gone) = puppet(Vec::new(), false, true);
    assert!(matches!(feed.next(Duration::ZERO), Ok(Next::Pending)));
    feed.shared.lock().last_delivery -= STALL;
    assert!(feed.next(PATIENCE).unwrap_err().to_string().starts_with("camera 3 has sent no frame for 10 s"));
    drop(feed);
    assert_eq!(gone.try_recv(), Err(mpsc::TryRecvError::Empty), "the reader is still blocked");
    strings.send(Ok(numbered(0, 1))).unwrap();
    assert!(gone.recv().is_err(), "it closes once it wakes");
}
