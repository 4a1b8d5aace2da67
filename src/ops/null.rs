//! An empty kernel: the least that a launch can cost.

use super::Op;
use super::kind::{OpKind, Takes};
use super::plan::{Arg, Launch, Plan, Slot, Step, Target};
use crate::picture::{Layout, View};

pub const NULL: OpKind = OpKind {
    name: "null",
    summary: "Launches an empty kernel and passes its input on",
    params: &[],
    takes: Takes::Anything,
    build: |_| Ok(Box::new(Null)),
};

struct Null;

impl Op for Null {
    fn plan(&self, _: Layout, target: &Target) -> Plan {
        let args = vec![Arg::Buffer(Slot::Input)];
        let launch = Launch { kernel: "null".to_owned(), args, shape: target.grid([1, 1], [1, 1]) };
        Plan {
            source: include_str!("../../kernels/null.cl").into(),
            steps: vec![Step::Launch(launch)],
            passes_input_on: true,
            ..Plan::default()
        }
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        output[..input.data.len()].copy_from_slice(input.data);
    }
}
