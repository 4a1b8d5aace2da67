//! A call, with what rules keep asking about it.

use super::ledger::Piece;
use crate::capture::{CallEntry, CallRef, Capture, CommandEntry, Frame, Share};
use crate::record::{Api, CommandKind, Nanos, Span};

#[derive(Clone, Copy)]
pub struct StudiedCall<'a> {
    pub at: CallRef,
    pub call: &'a CallEntry,
    pub command: Option<&'a CommandEntry>,
    /// The position of its frame among the studied ones.
    frame: u32,
    /// It was made by the thread that drives the frame.
    pub on_host: bool,
}

impl<'a> StudiedCall<'a> {
    /// A call that need not belong to a studied frame. None if it has left memory.
    pub fn outside_frames(capture: &'a Capture, at: CallRef) -> Option<Self> {
        let call = capture.call(at)?;
        Some(Self { at, call, command: capture.command_of(call), frame: 0, on_host: true })
    }

    /// Appends a frame's calls from `from` on, in order of their start.
    pub(super) fn read(
        capture: &'a Capture,
        position: usize,
        frame: &Frame,
        from: Nanos,
        into: &mut Vec<Self>,
    ) {
        let first = into.len();
        for (at, call) in capture.calls_of(frame).filter(|(_, call)| call.span.start >= from) {
            let (command, on_host) = (capture.command_of(call), at.thread() == frame.thread);
            into.push(Self { at, call, command, frame: position as u32, on_host });
        }
        if !into[first..].is_sorted_by_key(|seen| seen.call.span.start) {
            into[first..].sort_by_key(|seen| seen.call.span.start);
        }
    }

    pub fn frame(&self) -> usize {
        self.frame as usize
    }

    pub fn share(&self) -> Option<Share> {
        self.command?.share()
    }

    pub fn is(&self, kind: CommandKind) -> bool {
        self.command.is_some_and(|command| command.kind == kind)
    }

    pub fn run(&self) -> Option<Span> {
        self.command?.run()
    }

    /// When its kernel, fill or copy ran, or its op's CPU reference.
    pub fn computing(&self) -> Option<Span> {
        match self.call.api {
            Api::Reference => Some(self.call.span),
            _ => self.run().filter(|_| self.share() == Some(Share::Kernel)),
        }
    }

    pub(super) fn displacing_run(&self, capture: &Capture) -> Option<Span> {
        let is_on_cpu = capture.runs_on_cpu(self.command?);
        self.computing().filter(|run| is_on_cpu || run.end <= self.call.span.end)
    }

    /// The part of an enqueue call before its command was queued. Drivers allocate and load things there.
    pub fn before_queued(&self) -> Option<Span> {
        Some(Span::new(self.call.span.start, self.command?.stamps().ok()?.queued))
    }

    /// Time that its line is to blame for.
    pub fn piece(&self, span: Span) -> Piece {
        Piece { site: self.call.site(), span }
    }

    /// The call, and its command's run.
    pub fn pieces(self) -> impl Iterator<Item = Piece> + use<> {
        [Some(self.piece(self.call.span)), self.run().map(|run| self.piece(run))].into_iter().flatten()
    }
}
