//! Device time by kernel.

use std::collections::BTreeMap;

use super::{CallEntry, Capture, CommandEntry, Stats};
use crate::record::{Api, Nanos, Shape, Span};

/// The launches of one kernel, or the runs of one op's CPU reference.
#[derive(Clone, Debug)]
pub struct KernelRow {
    pub name: String,
    pub launches: u64,
    /// Over the launches that have device times.
    pub times: Option<Stats>,
    /// Of its latest launch.
    pub shape: Option<Shape>,
}

impl Capture {
    /// The kernel of a launch, or the op of a CPU reference run.
    pub fn kernel_name(&self, call: &CallEntry) -> Option<&str> {
        match call.api {
            Api::Reference => Some(&self.site(call.site()?).function),
            _ => Some(self.text(self.command_of(call)?.kernel_name()?)),
        }
    }

    /// The kernels launched during `span`, most time first. The cost follows the number of calls in it.
    pub fn kernel_table(&self, span: Span) -> Vec<KernelRow> {
        let mut kernels = BTreeMap::<&str, (u64, Vec<Nanos>, Option<Shape>)>::new();
        for call in self.threads.iter().flat_map(|lane| lane.slice(span).1) {
            let Some(name) = self.kernel_name(call) else { continue };
            let (launches, times, shape) = kernels.entry(name).or_default();
            let command = self.command_of(call);
            *launches += 1;
            times.extend(command.map_or(Some(call.span), CommandEntry::run).map(Span::duration));
            *shape = command.and_then(|command| self.commands.shape(command)).copied();
        }
        let mut rows: Vec<_> = kernels
            .into_iter()
            .map(|(name, (launches, times, shape))| KernelRow {
                name: name.into(),
                launches,
                times: Stats::of(times),
                shape,
            })
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.times.map(|times| times.total)));
        rows
    }
}
