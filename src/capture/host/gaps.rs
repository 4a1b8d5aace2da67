//! The stretches that a thread spends outside OpenCL, which its calls give exactly.

use crate::capture::ThreadLane;
use crate::record::{SiteId, Span};

/// Which part of the program a stretch belongs to. Stretches of one kind run much the same code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum GapKind {
    /// Inside a call of a library function.
    Within(SiteId),
    /// After the call from one site and before that from another, as far as they are known.
    Between(Option<SiteId>, Option<SiteId>),
}

impl ThreadLane {
    /// Passes each part of `span` that is in no OpenCL call to `visit`, in order.
    pub(super) fn visit_gaps(&self, span: Span, visit: &mut impl FnMut(GapKind, Span)) {
        let (first, calls) = self.slice(span);
        let site_at = |position: u64| self.calls.get(position).and_then(|call| call.site());
        let (mut start, mut after) = (span.start, first.checked_sub(1).and_then(site_at));
        for call in calls {
            self.visit_gap(Span::new(start, call.span.start), after, call.site(), visit);
            (start, after) = (call.span.end, call.site());
        }
        self.visit_gap(Span::new(start, span.end), after, site_at(first + calls.len() as u64), visit);
    }

    /// Cuts one gap where library calls begin and end.
    fn visit_gap(
        &self,
        gap: Span,
        mut after: Option<SiteId>,
        before: Option<SiteId>,
        visit: &mut impl FnMut(GapKind, Span),
    ) {
        if gap.is_empty() {
            return;
        }
        let mut start = gap.start;
        for invocation in self.invocations_in(gap) {
            let inside = invocation.span.intersect(gap);
            if start < inside.start {
                visit(GapKind::Between(after, Some(invocation.site)), Span::new(start, inside.start));
            }
            visit(GapKind::Within(invocation.site), inside);
            (start, after) = (inside.end, Some(invocation.site));
        }
        if start < gap.end {
            visit(GapKind::Between(after, before), Span::new(start, gap.end));
        }
    }
}
