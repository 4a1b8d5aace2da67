use super::*;

const WIDTH: usize = 300;
const HEIGHT: usize = 200;

/// Blobs with some grain, from 0 to 1. Each channel has its own.
fn scene(channels: usize) -> impl Iterator<Item = f32> {
    (0..WIDTH * HEIGHT * channels).map(move |n| {
        let (x, y, channel) =
            ((n / channels % WIDTH) as f32, (n / channels / WIDTH) as f32, (n % channels) as f32);
        let blobs = (x / 9.0 + 2.0 * channel).sin() * (y / 7.0 + x / 31.0 + channel).cos();
        0.5 + 0.45 * blobs + f32::from(noise(n)) / 12_000.0
    })
}

fn noise(n: usize) -> u8 {
    let mixed = (n as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 56) as u8
}

fn bytes(channels: usize) -> Vec<u8> {
    scene(channels).map(|value| (value * 255.0) as u8).collect()
}

fn found(data: &[u8], hints: &Hints) -> (Element, usize, usize, Evidence) {
    let Guess { form, evidence, .. } = guess(data, hints);
    (form.element, form.channels, form.width, evidence)
}

#[test]
fn pixels_alone_give_type_channels_and_width() {
    use Element::*;
    let gray_as_colour = bytes(1).into_iter().flat_map(|level| [level; 3]).collect();
    let opaque = bytes(3).chunks(3).flat_map(|rgb| [rgb[0], rgb[1], rgb[2], 255]).collect();
    let mask = bytes(1).into_iter().map(|level| if level > 200 { 255 } else { 0 }).collect();
    let cases: [(Vec<u8>, _, _); 11] = [
        (bytes(1), Uchar, 1),
        (bytes(3), Uchar, 3),
        (gray_as_colour, Uchar, 3),
        (opaque, Uchar, 4),
        (mask, Uchar, 1),
        (scene(1).flat_map(f32::to_ne_bytes).collect(), Float, 1),
        (scene(2).flat_map(|value| (value - 0.5).to_ne_bytes()).collect(), Float, 2),
        (bytes(1).into_iter().flat_map(|level| f32::from(level).to_ne_bytes()).collect(), Float, 1),
        (scene(1).flat_map(|value| (f64::from(value) / 3.0).to_ne_bytes()).collect(), Double, 1),
        (scene(1).flat_map(|value| ((value * 4_095.0) as u16).to_ne_bytes()).collect(), Ushort, 1),
        (scene(1).flat_map(|value| ((value * 900.0) as i32).to_ne_bytes()).collect(), Int, 1),
    ];
    for (n, (data, element, channels)) in cases.into_iter().enumerate() {
        assert_eq!(found(&data, &Hints::default()), (element, channels, WIDTH, Evidence::Pixels), "case {n}");
    }
}

#[test]
fn the_pixels_tell_a_width_from_a_height() {
    let hints = Hints { global: vec![WIDTH, HEIGHT], ..Hints::default() };
    let upright: Vec<_> = {
        let data = bytes(1);
        (0..WIDTH * HEIGHT).map(|n| data[n % HEIGHT * WIDTH + n / HEIGHT]).collect()
    };
    assert_eq!(found(&bytes(1), &hints), (Element::Uchar, 1, WIDTH, Evidence::Launch));
    assert_eq!(found(&upright, &hints), (Element::Uchar, 1, HEIGHT, Evidence::Launch));
}

#[test]
fn two_rows_are_not_taken_for_one() {
    let grainy = bytes(1).into_iter().enumerate().map(|(n, level)| level / 2 + noise(n) / 4);
    let hints = Hints { arguments: vec![2 * WIDTH, HEIGHT / 2, WIDTH], ..Hints::default() };
    assert_eq!(found(&grainy.collect::<Vec<_>>(), &hints), (Element::Uchar, 1, WIDTH, Evidence::Arguments));
}

#[test]
fn noise_and_black_take_the_form_that_the_arguments_state() {
    let hints = Hints { arguments: vec![3, HEIGHT, WIDTH], ..Hints::default() };
    for data in [(0..WIDTH * HEIGHT * 3).map(noise).collect(), vec![0; WIDTH * HEIGHT * 3]] {
        assert_eq!(found(&data, &hints), (Element::Uchar, 3, WIDTH, Evidence::Arguments));
        assert!(!guess(&data, &hints).is_firm);
    }
}

#[test]
fn a_pooled_buffer_of_opencv_is_cut_to_its_picture_whatever_its_vector_width() {
    let following = vec![3 * WIDTH, 0, HEIGHT, 3 * WIDTH / 4];
    let element = Some(Element::Uchar);
    let hints =
        Hints { is_opencv: true, element, arguments: following.clone(), following, ..Hints::default() };
    let pooled = [bytes(3), vec![0; 4_321]].concat();
    let form =
        Form { element: Element::Uchar, channels: 3, width: WIDTH, height: Some(HEIGHT), is_bgr: true };
    assert_eq!(guess(&pooled, &hints), Guess { form, evidence: Evidence::Arguments, is_firm: true });
}

#[test]
fn any_length_gets_a_form() {
    for length in (0..40).chain([4_099]) {
        let form =
            guess(&vec![7; length], &Hints { arguments: vec![0, usize::MAX], ..Hints::default() }).form;
        assert!(form.width > 0 && form.channels > 0);
    }
}
