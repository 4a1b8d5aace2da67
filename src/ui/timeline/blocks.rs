//! The blocks that a row has in view. Nothing here paints.

use super::fold::{Piece, Timed, fold, samples};
use super::rows::Row;
use crate::capture::{CallEntry, CallRef, Capture, Interval, Share, lookup};
use crate::record::{DeviceId, Missing, Nanos, PlaceId, Producer, SiteId, Span, State, ThreadId};
use crate::ui::spotlight::Matches;

/// A fold's colour and fill are estimated from this many of its items.
pub const SAMPLES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Call(CallRef),
    /// The device's run of this call's command.
    Run(CallRef),
    Site(SiteId),
    /// Samples found the thread in this state, outside OpenCL.
    Host {
        place: Option<PlaceId>,
        state: State,
    },
    Compile,
    /// The device may be running a command that has no times.
    Blind,
    /// This many, and the part of the time that they fill.
    Fold {
        count: usize,
        fill: f32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub span: Span,
    pub share: Share,
    pub subject: Subject,
    /// Not dimmed by the spotlight.
    pub lit: bool,
}

pub struct Lens<'a> {
    pub capture: &'a Capture,
    pub view: Span,
    /// Spans shorter than this are folded.
    pub cell: Nanos,
    pub matches: Option<&'a Matches>,
}

impl Lens<'_> {
    pub fn blocks(&self, row: Row) -> Vec<Block> {
        match row {
            Row::Sites(thread) if self.capture.begin.producer == Producer::Tracer => self.invocations(thread),
            Row::Sites(thread) => self.ops(thread),
            Row::Calls(thread) => self.calls(thread),
            Row::Host(thread) => self.host(thread),
            Row::Device(_) => {
                let of = |items, share, subject| {
                    fold(items, self.cell)
                        .map(move |piece| block(items, &piece, self.matches.is_none(), |_| share, subject))
                };
                let blind =
                    of(lookup::blind_spots_near(self.capture, self.view), Share::Unknown, Subject::Blind);
                let mut blocks: Vec<_> = blind
                    .chain(of(
                        lookup::compiles_near(self.capture, self.view),
                        Share::Compile,
                        Subject::Compile,
                    ))
                    .collect();
                blocks.sort_by_key(|block| block.span.start);
                // Every command without times has a spot of its own, and they overlap.
                blocks.dedup_by(|next, block| {
                    let joins = next.share == block.share && next.span.start < block.span.end;
                    block.span.end = if joins { block.span.end.max(next.span.end) } else { block.span.end };
                    joins
                });
                blocks
            }
            Row::Queue(lane) => self.runs(lane),
        }
    }

    /// Where a device neither runs nor compiles. Without its times a gap may be no gap, so there are none.
    pub fn idle_gaps(&self, device: DeviceId, blocks_of: impl Fn(Row) -> Vec<Span>) -> Vec<Span> {
        let lanes =
            || self.capture.commands.lanes.iter().enumerate().filter(|(_, lane)| lane.device == device);
        // The gaps at the view's edges reach to the nearest work outside it.
        let before = lanes().filter_map(|(_, lane)| lane.near(Span::new(Nanos::MIN, self.view.start)).last());
        let after = lanes().filter_map(|(_, lane)| lane.near(Span::new(self.view.end, Nanos::MAX)).first());
        let mut from = before.map(|run| run.reach).max().unwrap_or(self.capture.detail_from);
        let mut busy: Vec<_> = lanes()
            .map(|(lane, _)| Row::Queue(lane))
            .chain([Row::Device(device)])
            .flat_map(blocks_of)
            .collect();
        busy.extend(after.map(|run| run.span).min_by_key(|span| span.start));
        busy.sort_unstable_by_key(|span| span.start);
        let gaps = busy.into_iter().map(|span| {
            let gap = Span::new(from, span.start);
            from = from.max(span.end);
            gap
        });
        let is_known = self.capture.missing.keys().all(|&reason| reason == Missing::NotCollected);
        gaps.filter(|gap| is_known && gap.duration() > self.cell).collect()
    }

    fn is_lit(&self, thread: ThreadId, first: u64, piece: &Piece) -> bool {
        let (start, end) = (first + piece.items.start as u64, first + piece.items.end as u64);
        self.matches.is_none_or(|matches| matches.has_call(thread, start, end - 1))
    }

    fn calls(&self, thread: ThreadId) -> Vec<Block> {
        let (first, calls) = self.capture.threads[thread.index()].slice(self.view);
        let to_block = |piece: Piece| {
            let subject = Subject::Call(CallRef::new(thread, first + piece.items.start as u64));
            let share = |call: &CallEntry| self.capture.call_share(call);
            block(calls, &piece, self.is_lit(thread, first, &piece), share, subject)
        };
        fold(calls, self.cell).map(to_block).collect()
    }

    /// The program's calls of library functions or, where it calls OpenCL itself, its runs of calls.
    fn invocations(&self, thread: ThreadId) -> Vec<Block> {
        let lane = &self.capture.threads[thread.index()];
        if lane.invocations_in(Span::ALL).is_empty() {
            return self.ops(thread);
        }
        let invocations = lane.invocations_in(self.view);
        let to_block = |piece: Piece| {
            let lit = self.matches.is_none_or(|matches| {
                let (first, calls) = lane.slice(piece.span);
                !calls.is_empty() && matches.has_call(thread, first, first + calls.len() as u64 - 1)
            });
            block(
                invocations,
                &piece,
                lit,
                |_| Share::Host,
                Subject::Site(invocations[piece.items.start].site),
            )
        };
        fold(invocations, self.cell).map(to_block).collect()
    }

    /// Neighbouring calls from one site make one block. Folds too large to look through end it.
    fn ops(&self, thread: ThreadId) -> Vec<Block> {
        let (first, calls) = self.capture.threads[thread.index()].slice(self.view);
        let (mut blocks, mut open) = (Vec::<Block>::new(), None);
        for piece in fold(calls, self.cell) {
            if piece.items.len() > 4 * SAMPLES {
                open = None;
                continue;
            }
            for index in piece.items {
                let (call, position) = (&calls[index], first + index as u64);
                let lit = || self.matches.is_none_or(|matches| matches.has_call(thread, position, position));
                match blocks.last_mut().filter(|_| open.is_some() && open == call.site()) {
                    Some(last) => (last.span.end, last.lit) = (call.span.end, last.lit || lit()),
                    None => {
                        blocks.pop_if(|last| last.span.duration() < self.cell);
                        let block = |site| Block {
                            span: call.span,
                            share: Share::Host,
                            subject: Subject::Site(site),
                            lit: lit(),
                        };
                        blocks.extend(call.site().map(block));
                    }
                }
                open = call.site();
            }
        }
        blocks
    }

    fn runs(&self, lane: usize) -> Vec<Block> {
        let commands = &self.capture.commands;
        let runs = commands.lanes[lane].near(self.view);
        let to_block = |piece: Piece| {
            let key = |index: usize| (runs[index].span.start, runs[index].item.0);
            let (first, last) = (key(piece.items.start), key(piece.items.end - 1));
            let lit =
                self.matches.is_none_or(|matches| matches.has_run(lane, first.min(last), first.max(last)));
            let call = commands.get(runs[piece.items.end - 1].item)?.call;
            let share = |run: &Interval<_>| {
                commands.get(run.item).and_then(|command| command.share()).unwrap_or(Share::Api)
            };
            Some(block(runs, &piece, lit, share, Subject::Run(call)))
        };
        fold(runs, self.cell).filter(|piece| piece.span.end >= self.view.start).filter_map(to_block).collect()
    }
}

/// `single` is the subject if the piece is one item.
fn block<T: Timed>(
    items: &[T],
    piece: &Piece,
    lit: bool,
    share_of: impl Fn(&T) -> Share,
    single: Subject,
) -> Block {
    let (span, count) = (piece.span, piece.items.len());
    let sampled = &items[samples(&piece.items, SAMPLES)];
    let longest = sampled.iter().max_by_key(|item| item.span().duration()).unwrap_or(&sampled[0]);
    let busy: f32 = sampled.iter().map(|item| item.span().duration() as f32).sum();
    let fill = (busy * count as f32 / sampled.len() as f32 / span.duration().max(1) as f32).min(1.0);
    Block {
        span,
        share: share_of(longest),
        subject: if count == 1 { single } else { Subject::Fold { count, fill } },
        lit,
    }
}
