//! Asks the driver about the user's kernels, before anything is bound. These builds are in no recording.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cl::Device;
use super::cl::bare::{BareContext, BuildError};
use super::error::EngineError;
use crate::ops::user::{Description, Source};
use crate::ops::{Chain, OpSpec};
use crate::record::DeviceId;

const MOST_KEPT: usize = 64;

/// By the device, the text and the options. A failure is the compiler's log.
#[derive(Default)]
pub struct Signatures(FxHashMap<(DeviceId, String, String), Result<Description, String>>);

impl Signatures {
    /// The chain with its sources described, and the error of the first that does not compile.
    pub fn describe(
        &mut self,
        device: &Device,
        chain: &Chain,
    ) -> Result<(Chain, Option<EngineError>), EngineError> {
        let (mut described, mut failure) = (chain.clone(), None);
        for op in described.0.iter_mut().filter(|op| op.is_kernel()) {
            let Ok(source) = op.source() else { continue };
            match self.ask(device, op, &source)? {
                Ok(description) => op.text = Some(Arc::new(source.described(description))),
                Err(log) => {
                    let status = opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
                    failure =
                        failure.or(Some(EngineError::Build { op: op.label(), status, log, is_own: true }));
                }
            }
        }
        Ok((described, failure))
    }

    fn ask(
        &mut self,
        device: &Device,
        op: &OpSpec,
        source: &Source,
    ) -> Result<Result<Description, String>, EngineError> {
        let key = (device.id, source.text.clone(), source.driver_options(op));
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        let answer = match BareContext::new(device)?.describe(&key.1, &key.2) {
            Err(BuildError::Driver(error)) => return Err(error.into()),
            Err(BuildError::Refused(log) | BuildError::NoKernel(log)) => {
                Err(log + &device.abilities.remarks())
            }
            Ok(description) => Ok(description),
        };
        if self.0.len() >= MOST_KEPT {
            self.0.clear();
        }
        self.0.insert(key, answer.clone());
        Ok(answer)
    }
}
