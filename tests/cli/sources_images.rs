//! Images and folders as people have them.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageBuffer, ImageEncoder, Luma, RgbImage, imageops};
use tiff::encoder::{TiffEncoder, colortype};

use crate::sources::{Seen, card, ffmpeg, reading, see};
use crate::support::{Expect, Scratch, python};

#[track_caller]
fn still(scratch: &Scratch, name: &str) -> Seen {
    see(scratch, name, "--frames 2")
}

fn flat(side: u32, value: u8) -> GrayImage {
    GrayImage::from_pixel(side, side, Luma([value]))
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn every_format_is_known_by_its_content() {
    let (scratch, card) = (Scratch::new(), card(37, 23));
    for (extension, tolerance) in
        [("png", 0.0), ("bmp", 0.0), ("tiff", 0.0), ("webp", 0.0), ("ppm", 0.0), ("jpg", 3.0), ("gif", 8.0)]
    {
        card.save(scratch.path(format!("card.{extension}"))).unwrap();
        scratch.write("WRONG.JPEG", scratch.read(&format!("card.{extension}")));
        // Without ffmpeg on the PATH, nothing else can have decoded it.
        reading(&scratch, "WRONG.JPEG", "--frames 1").env("PATH", "").exits(0);
        still(&scratch, "WRONG.JPEG").assert_shows(&card, tolerance, extension);
    }
    ffmpeg(&scratch, "-i card.png card.tga");
    for name in ["card.png", "card.gif", "card.tga"] {
        assert_eq!(see(&scratch, name, "").frames, 300, "{name} is a still");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn every_kind_of_pixel_gives_the_same_picture() {
    let (scratch, card) = (Scratch::new(), card(16, 12));
    let rgb = DynamicImage::from(card.clone());
    let mut faint = rgb.to_rgba8();
    for pixel in faint.pixels_mut() {
        pixel[3] = 9;
    }
    for (name, image) in [
        ("alpha.png", faint.into()),
        ("deep.png", rgb.to_rgba16().into()),
        ("float.tiff", DynamicImage::from(rgb.to_rgb32f())),
    ] {
        image.save(scratch.path(name)).unwrap();
        still(&scratch, name).assert_shows(&card, 0.0, name);
    }
    ffmpeg(
        &scratch,
        "-i deep.png -filter_complex format=rgb24,split[a][b];[a]palettegen[p];[b][p]paletteuse palette.png",
    );
    ffmpeg(&scratch, "-i palette.png -pix_fmt pal8 palette.tiff");
    for name in ["palette.png", "palette.tiff"] {
        ffmpeg(&scratch, &format!("-i {name} -pix_fmt rgb24 plain.png"));
        still(&scratch, name).assert_shows(
            &image::open(scratch.path("plain.png")).unwrap().into_rgb8(),
            0.0,
            name,
        );
    }

    let inks: Vec<u8> = card.pixels().flat_map(|pixel| [!pixel[0], !pixel[1], !pixel[2], 0]).collect();
    let mut tiff = Cursor::new(Vec::new());
    let mut pages = TiffEncoder::new(&mut tiff).unwrap();
    pages.write_image::<colortype::CMYK8>(16, 12, &inks).unwrap();
    pages.write_image::<colortype::Gray8>(1, 1, &[0]).unwrap();
    scratch.write("cmyk.tiff", tiff.into_inner());
    let seen = still(&scratch, "cmyk.tiff");
    seen.assert_shows(&card, 1.0, "CMYK");
    seen.assert_said("only the first is used");

    rgb.to_luma_alpha8().save(scratch.path("gray.png")).unwrap();
    assert!(still(&scratch, "gray.png").last == rgb.to_luma8().into());
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn cmyk_jpegs_and_tiffs_that_hold_jpeg_keep_their_colours() {
    let (scratch, card) = (Scratch::new(), card(48, 32));
    card.save(scratch.path("card.png")).unwrap();
    let script = "from PIL import Image
card = Image.open('card.png')
card.convert('CMYK').save('cmyk.jpg', quality=95)
card.convert('YCbCr').save('scan.tif', compression='jpeg', quality=95, strip_size=48 * 3 * 8)
card.convert('YCbCr').save('plain.tif')";
    scratch.command(python()).args(["-c", script]).exits(0);
    ffmpeg(&scratch, "-i card.png -pix_fmt yuv444p video-levels.tif");
    let mut big = Cursor::new(Vec::new());
    TiffEncoder::new_big(&mut big).unwrap().write_image::<colortype::RGB8>(48, 32, &card).unwrap();
    scratch.write("big.tif", big.into_inner());
    for name in ["cmyk.jpg", "scan.tif", "plain.tif", "video-levels.tif", "big.tif"] {
        still(&scratch, name).assert_shows(&card, 2.0, name);
    }
}

#[test]
fn twelve_bit_data_fills_the_range_and_a_dark_frame_stays_dark() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("sensor")).unwrap();
    for (name, samples) in [("sensor/1.png", [0u16, 2048, 4095]), ("sensor/2.png", [0, 128, 255])] {
        ImageBuffer::<Luma<u16>, _>::from_raw(3, 1, samples.to_vec())
            .unwrap()
            .save(scratch.path(name))
            .unwrap();
    }
    assert_eq!(still(&scratch, "sensor/1.png").last.as_bytes(), [0, 128, 255]);
    let folder = see(&scratch, "sensor", "");
    assert_eq!(folder.last.as_bytes(), [0, 8, 16]);
    folder.assert_said("read as 12-bit data");
}

#[test]
fn exif_turns_a_photo_upright() {
    let (scratch, card) = (Scratch::new(), card(48, 32));
    let stored: [(u8, RgbImage); 4] = [
        (2, imageops::flip_horizontal(&card)),
        (3, imageops::rotate180(&card)),
        (6, imageops::rotate270(&card)),
        (8, imageops::rotate90(&card)),
    ];
    for (orientation, image) in stored {
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 95);
        let one_tag = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
        encoder.set_exif_metadata([&one_tag[..], &[orientation, 0, 0, 0, 0, 0, 0, 0]].concat()).unwrap();
        encoder.encode_image(&image).unwrap();
        scratch.write("photo.jpg", jpeg);
        still(&scratch, "photo.jpg").assert_shows(&card, 2.0, &format!("orientation {orientation}"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn animations_play_to_their_end_or_their_cut() {
    let scratch = Scratch::new();
    ffmpeg(&scratch, "-f lavfi -i testsrc2=64x48:r=10:d=0.6 moving.gif");
    ffmpeg(&scratch, "-i moving.gif -pix_fmt rgb24 moving.apng");
    ffmpeg(&scratch, "-i moving.gif -update 1 last.png");
    let last = image::open(scratch.path("last.png")).unwrap().into_rgb8();
    for name in ["moving.gif", "moving.apng"] {
        let seen = see(&scratch, name, "");
        assert_eq!(seen.frames, 6, "{name}");
        seen.assert_shows(&last, 0.0, name);
        let whole = scratch.read(name);
        scratch.write("cut", &whole[..whole.len() - 60]);
        see(&scratch, "cut", "").assert_said("stopped after frame 5");
    }
}

#[test]
fn damaged_and_huge_images_say_so() {
    let scratch = Scratch::new();
    for name in ["cut.png", "cut.jpg"] {
        card(128, 128).save(scratch.path(name)).unwrap();
        let whole = scratch.read(name);
        scratch.write(name, &whole[..whole.len() * 3 / 4]);
    }
    reading(&scratch, "cut.png", "").fails_with(&["`cut.png` is a damaged image", "cut off"]);
    still(&scratch, "cut.jpg").assert_said("`cut.jpg` is cut off");
    scratch.write("phone.jpg", b"\0\0\0\x10ftypheic\0\0\0\0");
    reading(&scratch, "phone.jpg", "").fails_with(&["(HEIC): save it as PNG or JPEG"]);
    scratch.write("huge.pgm", "P5\n60000 60000\n255\n");
    reading(&scratch, "huge.pgm", "").fails_with(&["60000x60000", "from 1 to 16384"]);
}

#[test]
fn a_folder_plays_in_natural_order_around_its_strays() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("shots/old")).unwrap();
    reading(&scratch, "shots", "").fails_with(&["`shots` holds no PNG"]);
    scratch.write("shots/img3.png", "not an image");
    reading(&scratch, "shots", "").fails_with(&["no image that can be read", "img3.png"]);

    let order = ["img1.png", "IMG2.BMP", "img10.tiff"];
    for (number, name) in (1..).zip(order) {
        flat(number * 3, number as u8).save(scratch.path("shots").join(name)).unwrap();
    }
    scratch.write("shots/notes.txt", "words");
    scratch.write("shots/._img1.png", "hidden");
    for (frames, number) in [(1, 1), (2, 2), (3, 3), (7, 1)] {
        let expected = DynamicImage::from(flat(number * 3, number as u8)).to_rgb8();
        see(&scratch, "shots", &format!("--frames {frames}")).assert_shows(
            &expected,
            0.0,
            &format!("frame {frames}"),
        );
    }
    let seen = see(&scratch, "shots", "");
    assert_eq!(seen.frames, 3);
    seen.assert_said("`shots`: notes.txt, old");
    seen.assert_said("img3.png` is a damaged image");
    assert!(!seen.said.contains("._img1"));
}

#[test]
fn a_float_map_is_refused_rather_than_turned_over() {
    let scratch = Scratch::new();
    scratch.write("depth.pfm", b"Pf\n1 1\n-1.0\n\0\0\0\0");
    scratch.clscope("run --device reference --source depth.pfm").fails_with(&["PFM", "save it as PNG"]);
}
