//! A program and its kernels' parameters, as a driver describes them.

use serde::{Deserialize, Serialize};

use super::Branches;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// What the program was built with.
    pub options: String,
    pub branches: Branches,
    /// Their parameters are None if the driver will not tell, as on OpenCL 1.1.
    pub kernels: Vec<(String, Option<Vec<Parameter>>)>,
}

impl Description {
    pub fn parameters(&self, kernel: &str) -> Option<&[Parameter]> {
        self.kernels.iter().find(|(name, _)| name == kernel)?.1.as_deref()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// Such as `float4*`. Macros are expanded in it, and typedefs are not.
    pub type_name: String,
    pub space: Space,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
}
