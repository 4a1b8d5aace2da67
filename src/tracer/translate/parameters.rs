//! Reads from a kernel's source what drivers do not say of its parameters.

use itertools::Itertools;

/// Bit n of each is set if that holds for the nth parameter in every declaration of the kernel.
///
/// Parameters from the first preprocessor line or macro on cannot be counted, and are left unset.
#[derive(Clone, Copy, Default)]
pub struct Parameters {
    pub read_only: u64,
    /// It points to floats, or to doubles.
    floats: u64,
    doubles: u64,
}

impl Parameters {
    pub fn of(source: &str, kernel: &str) -> Self {
        let lists: Vec<_> = lists(source, kernel).collect();
        let bits =
            |names| lists.iter().map(|list| bits(list, names)).reduce(|all, one| all & one).unwrap_or(0);
        Self {
            read_only: bits(&["const", "constant", "read_only"]),
            floats: bits(&["float"]),
            doubles: bits(&["double"]),
        }
    }

    /// How many bytes each number has that a parameter points to, if they are floating-point numbers.
    pub fn float_bytes(&self, index: usize) -> Option<u8> {
        let has = |bits: u64| bits.checked_shr(index as u32).is_some_and(|bits| bits & 1 != 0);
        [(self.floats, 4), (self.doubles, 8)].into_iter().find_map(|(bits, bytes)| has(bits).then_some(bytes))
    }
}

/// The text from each parameter list of a kernel on.
fn lists<'a>(source: &'a str, kernel: &str) -> impl Iterator<Item = &'a str> {
    source.match_indices(kernel).filter_map(|(at, _)| {
        let before = &source[..at];
        let is_declared = before.ends_with(char::is_whitespace) && before.trim_end().ends_with("void");
        source[at + kernel.len()..].trim_start().strip_prefix('(').filter(|_| is_declared)
    })
}

/// The parameters at the start of a list that can be counted.
fn countable(list: &str) -> impl Iterator<Item = &str> {
    let plain = &list[..list.find(['(', ')', '#', '/']).unwrap_or(0)];
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    // A parameter has a type and a name. A word on its own is a macro, which may stand for several.
    plain.split(',').take_while(move |it| it.split(|c| !is_word(c)).filter(|it| !it.is_empty()).count() > 1)
}

/// A parameter as it is declared, if every declaration of the kernel agrees.
pub fn declaration<'a>(source: &'a str, kernel: &str, index: usize) -> Option<&'a str> {
    lists(source, kernel).map(|list| countable(list).nth(index).map(str::trim)).all_equal_value().ok()?
}

/// The parameters that have one of these words before their `*`. A vector's length does not count.
fn bits(list: &str, names: &[&str]) -> u64 {
    let has_name = |parameter: &str| {
        let mut words = parameter.split('*').next().unwrap_or_default().split_whitespace();
        words.any(|word| names.contains(&word.trim_start_matches("__").trim_end_matches(char::is_numeric)))
    };
    countable(list).zip(0..u64::BITS).map(|(parameter, n)| u64::from(has_name(parameter)) << n).sum()
}

#[cfg(test)]
mod tests {
    use super::Parameters;

    #[test]
    fn only_what_is_certain_counts() {
        for (source, bits) in [
            ("kernel void k(__global const uchar *a, global uchar *const b, __constant int *c) {}", 0b101),
            ("kernel void k2(global const int *a) {} kernel void k (global int *a) { k2(a); }", 0),
            (
                "kernel void k(const global int *a,\n#ifdef M\n global int *m,\n#endif\n const global int *b)",
                1,
            ),
            ("kernel void k(read_only image2d_t a, MORE, const global int *b) {}", 1),
            (
                "void k(const global int *a, const global int *b); void k(const global int *a, global int *b);",
                1,
            ),
        ] {
            assert_eq!(Parameters::of(source, "k").read_only, bits, "{source}");
        }
        let typed = Parameters::of("void k(global float4 *a, global uchar *floats, global double *c)", "k");
        assert_eq!([0, 1, 2, 64].map(|n| typed.float_bytes(n)), [Some(4), None, Some(8), None]);
    }
}
