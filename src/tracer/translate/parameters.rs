//! Reads from a kernel's source which of its arguments it cannot write, for drivers that do not say.

/// Bit n is set if every declaration of the kernel makes its nth parameter read-only.
///
/// Parameters from the first preprocessor line or macro on cannot be counted, and are left unset.
pub fn const_parameters(source: &str, kernel: &str) -> u64 {
    let lists = source.match_indices(kernel).filter_map(|(at, _)| {
        let before = &source[..at];
        let is_declared = before.ends_with(char::is_whitespace) && before.trim_end().ends_with("void");
        source[at + kernel.len()..].trim_start().strip_prefix('(').filter(|_| is_declared)
    });
    lists.map(const_bits).reduce(|all, one| all & one).unwrap_or(0)
}

fn const_bits(list: &str) -> u64 {
    let plain = &list[..list.find(['(', ')', '#', '/']).unwrap_or(0)];
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    // A parameter has a type and a name. A word on its own is a macro, which may stand for several.
    let parameters =
        plain.split(',').take_while(|it| it.split(|c| !is_word(c)).filter(|it| !it.is_empty()).count() > 1);
    let is_const = |parameter: &str| {
        let mut qualifiers = parameter.split('*').next().unwrap_or_default().split_whitespace();
        qualifiers.any(|word| matches!(word.trim_start_matches("__"), "const" | "constant" | "read_only"))
    };
    parameters.zip(0..u64::BITS).map(|(parameter, n)| u64::from(is_const(parameter)) << n).sum()
}

#[cfg(test)]
mod tests {
    use super::const_parameters;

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
            assert_eq!(const_parameters(source, "k"), bits, "{source}");
        }
    }
}
