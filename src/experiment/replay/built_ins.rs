//! The built-in functions that can be costly, and a cheap stand-in for each that keeps its inputs in use.

const OF_ONE: &str = "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi tanpi asin acos atan sinh cosh \
                      tanh asinh acosh atanh sqrt rsqrt cbrt erf erfc tgamma lgamma round rint floor ceil trunc normalize";
const OF_TWO: &str = "pow powr atan2 atan2pi hypot fmod remainder";
/// No buffer lies at this address, so the store is never made. The compiler cannot know that.
const NEVER_STORED: &str = "((size_t)(p) == 4096 ? (*(p) = (v)) : 0)";

/// A macro's parameters and body. None if the word is no costly built-in.
pub fn stand_in(name: &str) -> Option<String> {
    let is_in = |list: &str| list.split(' ').any(|word| word == name);
    if let Some(operation) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) {
        return match operation {
            "inc" | "dec" => Some(format!("(p) {}", NEVER_STORED.replace("(v)", "1"))),
            "add" | "sub" | "min" | "max" | "and" | "or" | "xor" | "xchg" => {
                Some(format!("(p, v) {NEVER_STORED}"))
            }
            "cmpxchg" => Some(format!("(p, old, v) ({NEVER_STORED}, (old))")),
            _ => None,
        };
    }
    if let Some((target, _)) = name.strip_prefix("convert_").and_then(|rest| rest.split_once('_')) {
        let is_type = crate::picture::Element::of_type(target).is_some();
        return is_type.then(|| format!("(x) convert_{target}(x)"));
    }
    match name {
        "pown" | "rootn" => Some("(x, n) (x)".into()),
        "sincos" => Some("(x, p) (*(p) = (x))".into()),
        "length" => Some("(x) dot(x, x)".into()),
        "distance" => Some("(x, y) dot(x, y)".into()),
        "barrier" => Some("(flags) ((void)0)".into()),
        _ if is_in(OF_ONE) => Some("(x) (x)".into()),
        _ if is_in(OF_TWO) => Some("(x, y) ((x) * (y))".into()),
        _ => None,
    }
}

/// Those that are listed first are priced first.
pub fn rank(name: &str) -> usize {
    match name {
        "floor" | "ceil" | "trunc" | "rint" | "barrier" => 2,
        "sqrt" | "rsqrt" | "round" | "length" => 1,
        _ => 0,
    }
}

pub fn advice(name: &str) -> &'static str {
    match name {
        _ if name.starts_with("atom") => {
            "Gather in private or local memory first, and use one atomic for each result."
        }
        _ if name.starts_with("convert_") => "Where the range is known, use clamp() and a plain conversion.",
        "barrier" => "Do more work between barriers, or read from global memory without them.",
        _ => {
            "Call it less often, look its values up in a table, or use its native_ form if that is exact enough."
        }
    }
}
