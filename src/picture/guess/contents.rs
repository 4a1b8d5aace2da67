//! What a buffer's bytes show of their own form. All of it is judged from a few thousand places.

use crate::picture::Element;

const SAMPLES: usize = 3_000;
/// Samples start at multiples of this many numbers, and so at a pixel with any number of channels.
const GROUP: usize = 12;

pub struct Contents<'a> {
    data: &'a [u8],
    pub element: Element,
}

/// Places below `end`, spread without a period that a picture's rows could share.
fn places(end: usize) -> impl Iterator<Item = usize> + Clone {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    (0..SAMPLES.min(end)).map(move |n| ((n as f64 * GOLDEN_RATIO).fract() * end as f64) as usize)
}

impl<'a> Contents<'a> {
    pub fn new(data: &'a [u8], declared: Option<Element>) -> Self {
        Self { data, element: declared.unwrap_or_else(|| element_of(data)) }
    }

    /// How many numbers there are.
    pub fn count(&self) -> usize {
        self.data.len() / self.element.bytes()
    }

    fn number(&self, n: usize) -> f64 {
        self.element.numbers(&self.data[n * self.element.bytes()..]).next().unwrap_or_default()
    }

    /// The mean of the differences' roots, so that a few edges or wild values do not decide it.
    fn difference(&self, at: impl Iterator<Item = usize>, distance: usize) -> f64 {
        let differences = at.map(|n| (self.number(n + distance) - self.number(n)).abs().sqrt());
        let (sum, count) =
            differences.filter(|it| it.is_finite()).fold((0.0, 0.0), |(sum, n), it| (sum + it, n + 1.0));
        sum / f64::max(count, 1.0)
    }

    /// How much numbers differ from those that lie `distance` further on.
    pub fn roughness(&self, distance: usize) -> f64 {
        self.difference(places(self.count().saturating_sub(distance)), distance)
    }

    /// None if the numbers are all alike, or are noise.
    pub fn channels(&self) -> Option<usize> {
        let groups = (self.count() / GROUP).saturating_sub(1);
        let from_lane = |lane| self.difference(places(groups).map(|group| group * GROUP + lane), 1);
        let lanes: Vec<_> = (0..GROUP).map(from_lane).collect();
        let [next, second, third, fourth] = [1, 2, 3, 4].map(|distance| self.roughness(distance));

        // A pixel's like lies as many numbers on as it has channels.
        let (channels, best) = [(2, second), (3, third), (4, fourth)]
            .into_iter()
            .reduce(|best, other| if other.1 < best.1 * 0.9 { other } else { best })?;
        if best < next * 0.9 {
            return Some(channels);
        }
        // Where the channels are nearly equal, as in gray, it is the step from one pixel to the next that stands out.
        let (low, high) =
            lanes.iter().fold((f64::INFINITY, 0.0), |(low, high), &it| (it.min(low), it.max(high)));
        let is_last_of = |channels: usize| {
            lanes
                .iter()
                .enumerate()
                .all(|(lane, &it)| (it > low.midpoint(high)) == (lane % channels == channels - 1))
        };
        match [3, 4].into_iter().find(|&channels| high > low * 1.5 && is_last_of(channels)) {
            Some(channels) => Some(channels),
            None => (next < fourth * 0.95).then_some(1),
        }
    }
}

/// Bytes, unless the data clearly holds something wider.
fn element_of(data: &[u8]) -> Element {
    let is_usual_float = |value: f64| (1e-9..1e9).contains(&value.abs());
    let is_small_int = |value: f64| value.abs() < 65_536.0;
    let tests: [(Element, &dyn Fn(f64) -> bool); 3] = [
        (Element::Double, &is_usual_float),
        (Element::Float, &is_usual_float),
        (Element::Int, &is_small_int),
    ];
    for (element, is_usual) in tests {
        // Bytes that happen to look like such numbers do so from any place on.
        let [aligned, shifted] = [0, element.bytes() / 2].map(|shift| {
            let contents = Contents { data: &data[shift.min(data.len())..], element };
            let values = places(contents.count()).map(|n| contents.number(n));
            let telling = values.filter(|&value| value != 0.0 && value.is_finite());
            telling.clone().filter(|&value| is_usual(value)).count() as f64 / telling.count().max(1) as f64
        });
        if aligned > 0.9 && shifted < 0.6 {
            return element;
        }
    }
    // In a 16-bit picture, the high bytes change far less from pixel to pixel than the low ones.
    let bytes = Contents { data, element: Element::Uchar };
    let [low, high] = [0, 1]
        .map(|lane| bytes.difference(places((data.len() / 2).saturating_sub(2)).map(|n| 2 * n + lane), 2));
    let is_wide = bytes.channels() == Some(2) && low > 2.0 * high;
    let roughness = |element| Contents { data, element }.roughness(1);
    match is_wide {
        true if roughness(Element::Short) < roughness(Element::Ushort) => Element::Short,
        true => Element::Ushort,
        false => Element::Uchar,
    }
}
