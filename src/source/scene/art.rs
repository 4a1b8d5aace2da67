//! What the scene shows. It is `HEIGHT` units high, and y points down.

use super::canvas::Canvas;

pub const HEIGHT: f32 = 720.0;
const PAVEMENT: f32 = 540.0;
const ROAD: f32 = 566.0;
const KERB: f32 = 700.0;

const WHITE: u32 = 0xfaf7ef;
const INK: u32 = 0x1b2130;
const GLASS: u32 = 0x24405e;
const LAMP: u32 = 0xffe28a;
const WALLS: [u32; 7] = [0xd9573f, 0xf0b63c, 0x2e8f8a, 0xf2e3c6, 0x7a5aa6, 0x3f76b8, 0xe58c8a];

/// Something that crosses the scene again and again.
pub struct Actor {
    pub draw: fn(&mut Canvas, u32),
    pub colour: u32,
    pub size: [f32; 2],
    pub top: f32,
    /// How far along its way, 0 to 1, it is in the first frame.
    pub start: f32,
    /// Units per frame, to the right.
    pub speed: f32,
    /// How far it rises and sinks.
    pub bob: f32,
}

const BALLOON: Actor = Actor {
    draw: balloon,
    colour: 0xe03a3e,
    size: [110.0, 164.0],
    top: 46.0,
    start: 0.3,
    speed: 1.0,
    bob: 34.0,
};
const BUS: Actor = Actor {
    draw: bus,
    colour: 0xffc21a,
    size: [300.0, 104.0],
    top: 518.0,
    start: 0.75,
    speed: -2.0,
    bob: 0.0,
};
const CAR: Actor =
    Actor { draw: car, colour: 0xe8402f, size: [170.0, 66.0], top: 622.0, start: 0.24, speed: 4.0, bob: 0.0 };

/// From the farthest to the nearest.
pub const ACTORS: [Actor; 5] = [
    Actor { colour: 0x15a37a, top: 84.0, start: 0.62, speed: -1.0, ..BALLOON },
    BALLOON,
    BUS,
    CAR,
    Actor { colour: 0x2fa8e8, start: 0.52, ..CAR },
];

/// The same numbers on every run.
struct Dice(u32);

impl Dice {
    fn below(&mut self, limit: u32) -> f32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((self.0 >> 16) % limit) as f32
    }
}

fn steps(start: f32, end: f32, step: f32) -> impl Iterator<Item = f32> {
    (0..).map(move |count| start + count as f32 * step).take_while(move |&at| at < end)
}

/// Scales a colour's brightness by `percent`, up to 100.
fn shade(rgb: u32, percent: u32) -> u32 {
    u32::from_be_bytes(rgb.to_be_bytes().map(|channel| (u32::from(channel) * percent / 100) as u8))
}

pub fn backdrop(canvas: &mut Canvas, width: f32) {
    let dice = &mut Dice(7);
    canvas.wash(&[(0.0, 0x1f5fb0), (0.32, 0x7dbbe8), (0.56, 0xffdcae)]);
    canvas.oval(0xfff3c2, [width * 0.83, 150.0], [52.0, 52.0]);
    for x in steps(90.0, width, 430.0) {
        let y = 50.0 + dice.below(90);
        for (along, up, radius) in
            [(0.0, 0.0, 18.0), (34.0, 14.0, 27.0), (74.0, 6.0, 22.0), (46.0, -4.0, 20.0)]
        {
            canvas.oval(0xf0f6fc, [x + along, y - up], [radius * 1.6, radius]);
        }
    }
    for (rock, base, gap) in [(0x7f93bd, 190.0, 290.0), (0x55709c, 270.0, 230.0)] {
        for x in steps(0.0, width + gap, gap) {
            mountain(canvas, rock, [x + dice.below(110), base + dice.below(60)]);
        }
    }
    let mut x = -24.0;
    for wall in WALLS.into_iter().cycle() {
        x += house(canvas, dice, wall, x);
        if x > width {
            break;
        }
    }
    street(canvas, width);
}

fn mountain(canvas: &mut Canvas, rock: u32, [x, y]: [f32; 2]) {
    let reach = (PAVEMENT - y) * 1.2;
    canvas.polygon(rock, &[[x, y], [x + reach, PAVEMENT], [x - reach, PAVEMENT]]);
    canvas.polygon(shade(rock, 84), &[[x, y], [x - reach * 0.2, PAVEMENT], [x - reach, PAVEMENT]]);
    let snow = [[0.0, 0.0], [42.0, 35.0], [18.0, 29.0], [4.0, 46.0], [-14.0, 28.0], [-42.0, 35.0]];
    canvas.polygon(WHITE, &snow.map(|[right, down]| [x + right, y + down]));
}

/// Returns its width.
fn house(canvas: &mut Canvas, dice: &mut Dice, wall: u32, x: f32) -> f32 {
    let width = 16.4 + 30.0 * (3.0 + dice.below(2));
    let top = PAVEMENT - 62.3 - 40.0 * (2.0 + dice.below(4));
    canvas.rect(wall, [x, top, width, PAVEMENT - top]);
    canvas.rect(shade(wall, 76), [x, top, 5.0, PAVEMENT - top]);
    if dice.below(3) > 0.0 {
        canvas.rect(0x6b3a30, [x + width * 0.7, top - 44.0, 12.0, 40.0]);
        canvas.polygon(
            shade(wall, 48),
            &[[x - 3.0, top], [x + width / 2.0, top - 48.0], [x + width + 3.0, top]],
        );
        canvas.oval(WHITE, [x + width / 2.0, top - 18.0], [7.0, 7.0]);
    } else {
        canvas.rect(shade(wall, 55), [x - 3.0, top - 9.0, width + 6.0, 9.0]);
    }
    for y in steps(top + 14.0, PAVEMENT - 70.0, 40.0) {
        for left in steps(x + 16.0, x + width - 20.0, 30.0) {
            canvas.rect(if dice.below(4) == 0.0 { LAMP } else { GLASS }, [left, y, 17.0, 24.0]);
            canvas.rect(WHITE, [left - 2.0, y + 24.0, 21.0, 3.0]);
        }
    }
    canvas.rect(INK, [x + 16.0, PAVEMENT - 38.0, 20.0, 38.0]);
    canvas.rect(0xa9d8ea, [x + 46.0, PAVEMENT - 38.0, width - 58.0, 28.0]);
    for (stripe, left) in steps(x + 42.0, x + width - 14.0, 11.0).enumerate() {
        canvas.rect([shade(wall, 60), WHITE][stripe % 2], [left, PAVEMENT - 50.0, 11.0, 15.0]);
    }
    width
}

fn street(canvas: &mut Canvas, width: f32) {
    canvas.rect(0xc9c2b4, [0.0, PAVEMENT, width, HEIGHT - PAVEMENT]);
    canvas.rect(0x3b414f, [0.0, ROAD, width, KERB - ROAD]);
    let crossing = width * 0.5;
    for x in steps(14.0, width, 96.0).filter(|x| (x + 26.0 - crossing).abs() > 110.0) {
        canvas.rect(WHITE, [x, 630.3, 52.0, 6.0]);
    }
    for y in steps(ROAD + 7.0, KERB - 12.0, 22.0) {
        let half = |y: f32| 48.0 + (y - ROAD) * 0.22;
        let (far, near, low) = (half(y), half(y + 11.0), y + 11.0);
        canvas.polygon(
            WHITE,
            &[[crossing - far, y], [crossing + far, y], [crossing + near, low], [crossing - near, low]],
        );
    }
    for x in steps(0.0, width, 40.0) {
        canvas.rect(0x8b8478, [x, KERB, 20.0, 10.0]);
        canvas.rect(0x8b8478, [x + 20.0, KERB + 10.0, 20.0, 10.0]);
    }
    for x in steps(96.0, width, 270.0) {
        canvas.rect(0x5a3a26, [x - 4.0, 490.0, 8.0, 66.0]);
        for (leaves, right, y, radius) in
            [(0x1f6b3a, -16.0, 484.0, 23.0), (0x2c8746, 16.0, 482.0, 24.0), (0x49a653, 1.0, 458.0, 25.0)]
        {
            canvas.oval(leaves, [x + right, y], [radius, radius]);
        }
    }
}

fn balloon(canvas: &mut Canvas, colour: u32) {
    for (top, bottom) in [(40.0, 46.0), (68.0, 62.0)] {
        canvas.polygon(INK, &[[top, 122.0], [top + 2.0, 122.0], [bottom + 2.0, 146.0], [bottom, 146.0]]);
    }
    canvas.polygon(0x8a5a2b, &[[42.0, 144.0], [68.0, 144.0], [65.0, 163.0], [45.0, 163.0]]);
    canvas.polygon(colour, &[[10.0, 86.0], [100.0, 86.0], [71.0, 124.0], [39.0, 124.0]]);
    for (stripe, half_width) in [(colour, 54.0), (WHITE, 40.0), (colour, 24.0), (LAMP, 9.0)] {
        canvas.oval(stripe, [55.0, 57.0], [half_width, 56.0]);
    }
}

fn wheel(canvas: &mut Canvas, centre: [f32; 2], radius: f32) {
    canvas.oval(0x0e1016, centre, [radius; 2]);
    canvas.oval(0xd5d9e0, centre, [radius * 0.45; 2]);
}

fn bus(canvas: &mut Canvas, colour: u32) {
    canvas
        .polygon(colour, &[[10.0, 0.0], [294.0, 0.0], [300.0, 8.0], [300.0, 88.0], [0.0, 88.0], [0.0, 44.0]]);
    canvas.polygon(GLASS, &[[15.0, 12.0], [40.0, 12.0], [40.0, 44.0], [7.0, 44.0]]);
    for x in steps(50.0, 280.0, 41.0) {
        canvas.rect(GLASS, [x, 12.0, 33.0, 32.0]);
    }
    for x in steps(6.0, 290.0, 16.0) {
        canvas.rect(INK, [x, 52.0, 8.0, 8.0]);
        canvas.rect(INK, [x + 8.0, 60.0, 8.0, 8.0]);
    }
    wheel(canvas, [58.0, 87.0], 16.0);
    wheel(canvas, [238.0, 87.0], 16.0);
}

fn car(canvas: &mut Canvas, colour: u32) {
    let body = [
        [0.0, 26.0],
        [22.0, 23.0],
        [42.0, 0.0],
        [104.0, 0.0],
        [130.0, 23.0],
        [168.0, 30.0],
        [170.0, 52.0],
        [2.0, 52.0],
    ];
    canvas.polygon(colour, &body);
    canvas.polygon(0xcfeaf7, &[[32.0, 23.0], [46.0, 6.0], [71.0, 6.0], [71.0, 23.0]]);
    canvas.polygon(0xcfeaf7, &[[77.0, 23.0], [77.0, 6.0], [101.0, 6.0], [120.0, 23.0]]);
    canvas.rect(LAMP, [157.0, 33.0, 11.0, 7.0]);
    wheel(canvas, [36.0, 51.0], 14.0);
    wheel(canvas, [134.0, 51.0], 14.0);
}
