//! Names of OpenCL's status codes.

use std::borrow::Cow;

use opencl3::error_codes::error_text;

/// `CL_INVALID_VALUE` for -30, and the bare number for a vendor's own code.
pub fn status_name(status: i32) -> Cow<'static, str> {
    match error_text(status) {
        name if name.starts_with("CL_") => name.into(),
        _ => format!("error {status}").into(),
    }
}
