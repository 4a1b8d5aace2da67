//! The names of native functions, as people write them.

/// A symbol's [`short_name`].
pub fn demangled(symbol: &str) -> String {
    #[cfg(windows)]
    if let Ok(name) = msvc_demangler::demangle(symbol, msvc_demangler::DemangleFlags::NAME_ONLY) {
        return short_name(&name);
    }
    short_name(&addr2line::demangle_auto(symbol.into(), None))
}

/// `name` is a short name.
pub fn is_destructor(name: &str) -> bool {
    name.contains("::~")
        || name.starts_with('~')
        || name.ends_with("::drop")
        || name.ends_with("::drop_in_place")
}

/// What stands for a destructor, such as `cv::UMat (freed)`. The line has not called it, and often shows only
/// a closing brace.
pub fn freeing(destructor: &str) -> String {
    match destructor.rsplit_once("::") {
        Some((class, _)) if class != "core::ptr" => format!("{class} (freed)"),
        _ => "an object (freed)".into(),
    }
}

/// A demangled name without its return type, template arguments and parameters.
pub fn short_name(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "").replace("`anonymous namespace'::", "");
    let (mut short, mut depth) = (String::new(), 0u32);
    // Rust writes a trait's method as `<Type as Trait>::method`.
    let name = match name
        .strip_prefix('<')
        .and_then(|rest| Some((rest.split_once(" as ")?.0, rest.rsplit_once('>')?.1)))
    {
        Some((kind, method)) => format!("{kind}{method}"),
        None => name,
    };
    for (at, c) in name.char_indices() {
        match c {
            _ if depth == 0 && short.ends_with("operator") && !c.is_alphanumeric() => {
                let symbol = &name[at..];
                short += &symbol
                    [..symbol[c.len_utf8()..].find('(').map_or(symbol.len(), |end| end + c.len_utf8())];
                break;
            }
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            // What follows a dot names a part of the function that the compiler split off.
            '(' | '[' | '.' => break,
            ' ' => short.clear(),
            _ => short.push(c),
        }
    }
    if short.is_empty() { name } else { short }
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn names_lose_their_types() {
        for (long, short) in [
            ("cv::GaussianBlur(cv::_InputArray const&, cv::Size_<int>, double)", "cv::GaussianBlur"),
            ("std::vector<int, std::allocator<int> > app::find<cv::UMat>(cv::UMat const&)", "app::find"),
            ("(anonymous namespace)::step(int) [clone .constprop.0]", "step"),
            ("cv::UMat::operator=(cv::UMat const&)", "cv::UMat::operator="),
            ("app::Filter::operator()(int) const", "app::Filter::operator()"),
            ("<opencl3::kernel::Kernel as core::ops::drop::Drop>::drop", "opencl3::kernel::Kernel::drop"),
            ("main.cold", "main"),
        ] {
            assert_eq!(short_name(long), short);
        }
    }
}
