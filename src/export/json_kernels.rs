//! The JSON report's kernels, by name and by launch shape.

use crate::capture::{Capture, KernelRow, ShapeRow, Stats};
use crate::record::{Scalar, to_ms};

#[derive(serde::Serialize)]
struct Launches {
    launches: u64,
    total_ms: Option<f64>,
    median_ms: Option<f64>,
    p95_ms: Option<f64>,
}

impl Launches {
    fn new(launches: u64, times: Option<Stats>) -> Self {
        Self {
            launches,
            total_ms: times.filter(|times| times.count as u64 == launches).map(|times| to_ms(times.total)),
            median_ms: times.map(|times| to_ms(times.median)),
            p95_ms: times.map(|times| to_ms(times.p95)),
        }
    }
}

#[derive(serde::Serialize)]
pub struct Kernel {
    name: String,
    #[serde(flatten)]
    launches: Launches,
    shapes: Vec<Shape>,
    arguments: Vec<Argument>,
}

#[derive(serde::Serialize)]
struct Argument {
    #[serde(flatten)]
    first: Scalar,
    varies: Option<bool>,
}

#[derive(serde::Serialize)]
pub struct Shape {
    name: String,
    global: Option<Vec<u64>>,
    local: Option<Vec<u64>>,
    #[serde(flatten)]
    launches: Launches,
}

impl From<&ShapeRow> for Shape {
    fn from(row: &ShapeRow) -> Self {
        let given = row.shape.filter(|shape| shape.local[0] != 0);
        Self {
            name: row.kernel.clone(),
            global: row.shape.map(|shape| shape.global[..shape.dims.into()].into()),
            local: given.map(|shape| shape.local[..shape.dims.into()].into()),
            launches: Launches::new(row.launches, row.times),
        }
    }
}

pub fn kernels(capture: &Capture, rows: &[KernelRow]) -> Vec<Kernel> {
    let kernel = |row: &KernelRow| Kernel {
        name: row.name.clone(),
        launches: Launches::new(row.launches, row.times),
        shapes: row.shapes.iter().map(Shape::from).collect(),
        arguments: capture
            .traced
            .first_scalars(&row.name)
            .into_iter()
            .map(|(first, varies)| Argument { first: first.clone(), varies })
            .collect(),
    };
    rows.iter().map(kernel).collect()
}
