//! Lets a driver's own preprocessor say which branches of a program's conditionals it takes.
//!
//! Each stretch between two conditional directives gets a macro, and each macro that comes to be defined adds an empty
//! kernel. Every version of OpenCL can list a program's kernels.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::tokens::{Class, pieces};

const PREFIX: &str = "clscope_kept_";

/// Where each stretch of a text begins, and whether the compiler sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branches(Vec<(usize, bool)>);

fn starts(source: &str) -> Vec<usize> {
    let (mut starts, mut line) = (vec![0], Vec::new());
    for (class, at, piece) in pieces(source) {
        if piece == "\n" {
            if let ["#", "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif", ..] = line[..] {
                starts.push(at + 1);
            }
            line.clear();
        } else if !matches!(class, Class::Space | Class::Comment) {
            line.push(piece);
        }
    }
    starts
}

impl Branches {
    /// The source to build. Its line numbers are not the user's.
    pub fn probe(source: &str) -> String {
        let (starts, mut marked, mut kernels) = (starts(source), String::new(), String::new());
        marked += &source[..starts.get(1).copied().unwrap_or(source.len())];
        for (n, &start) in starts.iter().enumerate().skip(1) {
            let text = &source[start..starts.get(n + 1).copied().unwrap_or(source.len())];
            write!(marked, "#define CLSCOPE_KEPT_{n}\n{text}").ok();
            write!(kernels, "#ifdef CLSCOPE_KEPT_{n}\n__kernel void {PREFIX}{n}(void) {{}}\n#endif\n").ok();
        }
        format!("{marked}\n{kernels}")
    }

    /// The stretch that a kernel of the probe stands for. None for a kernel of the user's.
    pub fn stretch_of(kernel: &str) -> Option<usize> {
        kernel.strip_prefix(PREFIX)?.parse().ok()
    }

    pub fn new(source: &str, kept: &[usize]) -> Self {
        Self(
            starts(source)
                .into_iter()
                .enumerate()
                .map(|(n, start)| (start, n == 0 || kept.contains(&n)))
                .collect(),
        )
    }

    pub fn keep(&self, offset: usize) -> bool {
        self.0[..self.0.partition_point(|&(start, _)| start <= offset)]
            .last()
            .is_none_or(|&(_, is_kept)| is_kept)
    }
}
