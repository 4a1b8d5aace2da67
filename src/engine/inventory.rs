//! The devices of this machine, and the choice among them.

use serde::{Deserialize, Serialize};

use crate::record::{Device, DeviceKind};

/// The name that selects clscope's own CPU code.
pub const REFERENCE: &str = "reference";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    /// A device's position here is its index for `--device`.
    pub devices: Vec<Device>,
    /// Platforms that failed or have no devices, each as a sentence.
    pub problems: Vec<String>,
    /// What to install, if there are no devices.
    pub advice: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ChoiceError {
    #[error("{0} Without OpenCL, `--device reference` runs the ops as plain CPU code.")]
    NoDevices(String),
    #[error("no device matches `{wanted}`. Give an index, part of a name, or `reference`:\n{listing}")]
    Unknown { wanted: String, listing: String },
}

impl Inventory {
    /// The index of the device that `--device` names.
    pub fn choose(&self, wanted: Option<&str>) -> Result<usize, ChoiceError> {
        if self.devices.is_empty() {
            return Err(ChoiceError::NoDevices(self.advice.clone().unwrap_or_default()));
        }
        let first = |test: &dyn Fn(&Device) -> bool| self.devices.iter().position(test);
        let Some(wanted) = wanted else {
            return Ok(first(&|device| device.kind == DeviceKind::Gpu).unwrap_or(0));
        };
        let part = wanted.trim().to_lowercase();
        let index = part.parse().ok().filter(|&index: &usize| index < self.devices.len());
        index
            .or_else(|| first(&|device| device.name.to_lowercase().contains(&part)))
            .or_else(|| first(&|device| device.platform.to_lowercase().contains(&part)))
            .or_else(|| first(&|device| device.kind.name().eq_ignore_ascii_case(&part)))
            .or_else(|| {
                first(&|device| {
                    device.version.to_lowercase().contains(&part) && !part.starts_with(char::is_numeric)
                })
            })
            .ok_or_else(|| {
                let line = |(index, device): (usize, &Device)| {
                    format!("  {index}  {} ({})", device.name, device.platform)
                };
                let listing = self.devices.iter().enumerate().map(line).collect::<Vec<_>>().join("\n");
                ChoiceError::Unknown { wanted: wanted.into(), listing }
            })
    }
}

/// How the CPU reference appears wherever a device does.
pub fn reference_device() -> Device {
    Device {
        name: REFERENCE.into(),
        kind: DeviceKind::Reference,
        platform: "clscope's own threaded and vectorised CPU code, without OpenCL".into(),
        driver: env!("CARGO_PKG_VERSION").into(),
        compute_units: std::thread::available_parallelism().ok().map(|count| count.get() as u32),
        shared_memory: Some(true),
        ..Device::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_an_index_if_there_is_one_and_otherwise_part_of_a_name() {
        let device = |name: &str, platform: &str, kind| Device {
            name: name.into(),
            platform: platform.into(),
            kind,
            ..Device::default()
        };
        let inventory = Inventory {
            devices: vec![
                device("cpu-1", "Portable", DeviceKind::Cpu),
                device("RTX 4090", "NVIDIA CUDA", DeviceKind::Gpu),
            ],
            ..Inventory::default()
        };
        for (wanted, index) in
            [(None, 1), (Some("1"), 1), (Some("4090"), 1), (Some("nvidia"), 1), (Some("PORT"), 0)]
        {
            assert_eq!(inventory.choose(wanted), Ok(index), "{wanted:?}");
        }
        assert!(inventory.choose(Some("7")).unwrap_err().to_string().contains("1  RTX 4090"));
    }
}
