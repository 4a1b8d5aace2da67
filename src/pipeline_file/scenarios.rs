//! Five real cases of slow OpenCL code, each in its faulty state and with its fix.

use std::path::Path;

use super::{PipelineError, PipelineFile, document};

macro_rules! scenarios {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../assets/scenarios/", $name, ".toml")))),*]
    };
}

/// Each scenario's name and text.
pub const SCENARIOS: [(&str, &str); 5] =
    scenarios!["kernel-objects", "tiny-work-groups", "slower-than-cpu", "slow-yuv", "sync-every-call"];

pub fn scenario(name: &str) -> Result<PipelineFile, PipelineError> {
    let found = SCENARIOS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    let (name, text) = found.ok_or_else(|| match crate::lifted::Example::named(name) {
        Some(example) => PipelineError::Lifted(example.name),
        None => PipelineError::Scenario(name.into()),
    })?;
    document::read(text, Path::new(""))
        .map_err(|problem| PipelineError::Content { path: name.into(), problem })
}
