//! Numbers as people read them.

use crate::record::Nanos;

/// Milliseconds to three significant digits or the microsecond, without the unit.
pub fn ms(time: Nanos) -> String {
    let ms = time as f64 / 1e6;
    let decimals = [100.0, 10.0, 1.0].iter().position(|&from| ms.abs() >= from).unwrap_or(3);
    format!("{ms:.decimals$}")
}

/// A time with the unit that suits it.
pub fn duration(time: Nanos) -> String {
    match time.abs() {
        0..1_000 => format!("{time} ns"),
        1_000..1_000_000 => format!("{} µs", ms(time * 1_000)),
        1_000_000..10_000_000_000 => format!("{} ms", ms(time)),
        _ => format!("{} s", ms(time / 1_000)),
    }
}

/// A size in powers of 1,000, as transfer rates are.
pub fn bytes(bytes: u64) -> String {
    let unit = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")]
        .into_iter()
        .find(|&(size, _)| bytes as f64 >= size);
    unit.map_or(format!("{bytes} B"), |(size, name)| {
        format!("{} {name}", ms((bytes as f64 / size * 1e6) as Nanos))
    })
}

/// Such as `1 build` or `3 builds`.
pub fn count(number: u64, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {}", plural(noun)) }
}

/// Such as `a, b, c and 2 more`.
pub fn listed(names: &[String]) -> String {
    match names {
        [] | [_] => names.concat(),
        [first @ .., last] if names.len() <= 3 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", names[..3].join(", "), names.len() - 3),
    }
}

pub fn plural(noun: &str) -> String {
    format!("{noun}{}", if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_follow_the_size() {
        assert_eq!(
            [900, 1_500, 41_260_000, 12_000_000_000].map(duration),
            ["900 ns", "1.50 µs", "41.3 ms", "12.0 s"]
        );
        assert_eq!([999, 6_220_800].map(bytes), ["999 B", "6.22 MB"]);
        assert_eq!([count(1, "launch"), count(2, "launch")], ["1 launch", "2 launches"]);
    }
}
