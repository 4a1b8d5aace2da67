//! What can be wrong with a chain.

use crate::picture::Format;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OpError {
    #[error(transparent)]
    Kernel(#[from] super::user::KernelError),
    #[error(
        "'{0}' is not one op: write one, such as kernel:file=other.cl, or parameters, such as options=-DFAST"
    )]
    NotOne(String),
    #[error("unknown op '{name}': the ops are {valid}")]
    UnknownOp { name: String, valid: String },
    #[error("{op} has no parameter '{name}': it takes {valid}")]
    UnknownParam { op: &'static str, name: String, valid: String },
    #[error("{op}:{name} cannot be '{value}': use {valid}")]
    Value { op: &'static str, name: &'static str, value: String, valid: String },
    #[error("{op}:{name} is given twice: keep one")]
    Repeated { op: String, name: String },
    #[error(
        "'{0}' is no op: put commas between ops, a point in decimals, and a value that holds a comma in \
         double quotes, as in gray,kernel:file=\"a,b.cl\":amount=1.5"
    )]
    Stray(String),
    #[error(
        "'{text}' in {op} has no value: write parameters as name=value, as in gaussian:size=5 or \
         kernel:file=blur.cl, and put a value that holds a colon in double quotes"
    )]
    NoValue { op: String, text: String },
    #[error(
        "the quotes in '{0}' do not enclose a whole value: write name=\"value\", and \"\" for a quote in it"
    )]
    Quotes(String),
    #[error("the chain has {0} ops and the limit is {max}: remove some", max = super::chain::MAX_OPS)]
    TooLong(usize),
    #[error(
        "yuv converts raw yuyv, uyvy, nv12 or i420 frames, but its input is {0}: make it the first op on a \
         source such as scene:640x480:yuyv, or remove it"
    )]
    NotYuv(Format),
    #[error("{op} needs a picture, but the op before it gives {format}: put {op} earlier in the chain")]
    NotAPicture { op: &'static str, format: Format },
}
