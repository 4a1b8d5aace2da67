//! Numbers as the window shows them.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::record::Nanos;
use crate::units;
pub use crate::units::bytes;

/// Stands for a value that was not measured.
pub const ABSENT: &str = "–";
const TIME_UNITS: [(Nanos, &str); 4] = [(1_000_000_000, "s"), (1_000_000, "ms"), (1_000, "µs"), (1, "ns")];

fn unit_of(time: Nanos) -> (Nanos, &'static str) {
    TIME_UNITS.into_iter().find(|&(size, _)| time.saturating_abs() >= size).unwrap_or(TIME_UNITS[3])
}

/// Three significant digits, or all the whole ones.
pub fn number(value: f64) -> String {
    let decimals = [99.95, 9.995].into_iter().take_while(|&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

pub fn time(time: Nanos) -> String {
    if time == 0 { "0".into() } else { units::duration(time) }
}

pub fn known_time(known: Option<Nanos>) -> String {
    known.map_or(ABSENT.into(), time)
}

/// With every digit that is not a trailing zero.
pub fn exact_time(time: Nanos) -> String {
    let (size, unit) = unit_of(time);
    let digits =
        format!("{}.{:0width$}", time.abs() / size, time.abs() % size, width = size.ilog10() as usize);
    let sign = if time < 0 { "-" } else { "" };
    if time == 0 {
        "0".into()
    } else {
        format!("{sign}{} {unit}", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn mean_count(mean: f64) -> String {
    if (mean - mean.round()).abs() < 1e-6 { count(mean.round() as u64) } else { number(mean) }
}

/// Such as `1 frame` and `1,200 frames`.
pub fn counted(number: usize, noun: &str) -> String {
    units::count(number as u64, noun).replacen(&number.to_string(), &count(number as u64), 1)
}

/// Cuts the middle out of a long name. Wide characters, such as Chinese ones, count as two.
pub fn shorten(text: &str, most_chars: usize) -> String {
    if text.width() <= most_chars {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> usize {
        let fits = |c: &char| room.checked_sub(c.width().unwrap_or(1)).map(|left| room = left).is_some();
        chars.take_while(fits).map(char::len_utf8).sum()
    };
    let tail = most_chars / 3;
    let head = fitting(&mut text.chars(), (most_chars - tail).saturating_sub(1));
    format!("{}…{}", &text[..head], &text[text.len() - fitting(&mut text[head..].chars().rev(), tail)..])
}

pub fn file_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Error messages start in lower case, to follow `error:` on a terminal.
pub fn sentence(text: &str) -> String {
    let mut chars = text.trim().chars();
    let is_plain_word = text.split_whitespace().next().is_some_and(|word| {
        word.chars().all(|c| c.is_ascii_lowercase()) && !["clscope", "ffmpeg", "ffprobe"].contains(&word)
    });
    match chars.next() {
        Some(first) if is_plain_word => first.to_uppercase().chain(chars).collect(),
        _ => text.trim().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_times_keep_every_digit() {
        let exact = [0, 100, 1_500, 20_000_000, 3_600_000_000_001, -2_500];
        assert_eq!(exact.map(exact_time), ["0", "100 ns", "1.5 µs", "20 ms", "3600.000000001 s", "-2.5 µs"]);
    }

    #[test]
    fn counts_sizes_and_names() {
        assert_eq!(
            [count(999), count(1_234_567), counted(1_200, "match")],
            ["999", "1,234,567", "1,200 matches"]
        );
        assert_eq!(shorten("ääääääääääääböö", 9), "äääää…böö");
        assert_eq!([shorten("动作检测动作.py:21", 12), shorten("ab", 0)], ["动作检…y:21", "…"]);
        assert_eq!(
            [sentence("cannot read"), sentence("clip.mp4 is empty")],
            ["Cannot read", "clip.mp4 is empty"]
        );
    }
}
