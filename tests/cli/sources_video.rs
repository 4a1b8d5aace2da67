//! Video as people have it.

use image::imageops;

use crate::sources::{card, ffmpeg, reading, see};
use crate::support::{Expect, Scratch};

/// A folder with `card.png`, and the arguments that make five frames of it.
fn with_card(width: u32, height: u32) -> (Scratch, &'static str) {
    let scratch = Scratch::new();
    card(width, height).save(scratch.path("card.png")).unwrap();
    (scratch, "-loop 1 -i card.png -frames:v 5")
}

#[test]
fn containers_depths_and_odd_sizes_show_the_same_picture() {
    let (scratch, input) = with_card(65, 47);
    for (name, options) in [
        ("a.mp4", "-c:v libx264 -pix_fmt yuv444p -crf 8"),
        ("ten-bit.mkv", "-c:v ffv1 -pix_fmt yuv420p10le"),
        ("a.avi", "-c:v mjpeg -q:v 2"),
        ("a.webm", "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p"),
        ("a.y4m", "-pix_fmt yuv420p"),
        ("a.mjpeg", "-q:v 2"),
    ] {
        ffmpeg(&scratch, &format!("{input} {options} {name}"));
        let seen = see(&scratch, name, "");
        seen.assert_shows(&card(65, 47), 2.5, name);
        assert_eq!(seen.frames, 5, "{name}");
        assert!(!seen.said.contains("damaged"), "{}", seen.said);
    }
}

#[test]
fn colour_tags_are_followed() {
    let (scratch, input) = with_card(64, 48);
    for (matrix, range) in [("bt709", "tv"), ("bt709", "pc"), ("smpte170m", "pc")] {
        let convert = format!("-vf scale=out_color_matrix={matrix}:out_range={range} -pix_fmt yuv444p");
        ffmpeg(
            &scratch,
            &format!("{input} {convert} -colorspace {matrix} -color_range {range} -c:v ffv1 a.mkv"),
        );
        see(&scratch, "a.mkv", "").assert_shows(&card(64, 48), 1.0, &format!("{matrix} {range}"));
    }
    ffmpeg(
        &scratch,
        &format!("{input} -pix_fmt yuv420p10le -vf setparams=color_trc=smpte2084 -c:v ffv1 hdr.mkv"),
    );
    see(&scratch, "hdr.mkv", "").assert_said("without tone mapping");
    ffmpeg(&scratch, &format!("{input} -pix_fmt gray -c:v ffv1 gray.mkv"));
    assert!(!see(&scratch, "gray.mkv", "").last.color().has_color());
}

#[test]
fn a_phone_clip_is_turned_upright() {
    let (scratch, input) = with_card(64, 48);
    ffmpeg(&scratch, &format!("{input} -c:v png phone.mov"));
    // The track's matrix, as a phone that is held upright writes it. ffmpeg's option for this varies by
    // version.
    let mut clip = scratch.read("phone.mov");
    let matrix = clip.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    clip.splice(matrix..matrix + 20, [0, 1 << 16, 0, -1 << 16, 0].into_iter().flat_map(i32::to_be_bytes));
    scratch.write("phone.mov", clip);
    see(&scratch, "phone.mov", "").assert_shows(&imageops::rotate90(&card(64, 48)), 0.0, "rotated");
}

#[test]
fn a_variable_rate_gives_each_frame_once_and_loops() {
    let scratch = Scratch::new();
    let numbered = "color=s=16x16:r=25:d=0.24,format=gray,geq=N*10";
    ffmpeg(&scratch, &format!("-f lavfi -i {numbered} -vf setpts=N*N*N -c:v ffv1 uneven.mkv"));
    let seen = see(&scratch, "uneven.mkv", "");
    assert_eq!((seen.frames, seen.last.as_bytes()[0]), (6, 50));
    assert_eq!(see(&scratch, "uneven.mkv", "--frames 15").last.as_bytes()[0], 20);
}

#[test]
fn a_clip_too_long_to_keep_is_decoded_again() {
    let scratch = Scratch::new();
    ffmpeg(
        &scratch,
        "-f lavfi -i color=s=2x2:r=25:d=1,format=gray,geq=N*10,scale=2048:2048 -c:v png long.mkv",
    );
    let mut run = scratch
        .clscope("run --device reference --ops null --source long.mkv --frames 28 --save-output o.npy");
    run.exits(0);
    assert_eq!(scratch.read("o.npy").last(), Some(&20));
}

#[test]
fn a_cut_off_video_gives_what_it_has() {
    let scratch = Scratch::new();
    let cut = |name: &str, options: &str| {
        ffmpeg(&scratch, &format!("-f lavfi -i testsrc2=96x64:r=30:d=1 {options} {name}"));
        let whole = scratch.read(name);
        scratch.write(name, &whole[..whole.len() * 7 / 11]);
    };
    for (name, options) in [
        ("a.mkv", "-c:v ffv1"),
        ("a.avi", "-c:v ffv1"),
        ("a.y4m", ""),
        ("a.mp4", "-c:v mjpeg -movflags +faststart"),
    ] {
        cut(name, options);
        let seen = see(&scratch, name, "");
        assert!((10..30).contains(&seen.frames), "{name}: {}", seen.frames);
        seen.assert_said(&format!("the {} frames that could be decoded", seen.frames));
    }
    cut("recording.mp4", "-c:v mjpeg");
    reading(&scratch, "recording.mp4", "").fails_with(&["cut off before its index was written"]);
}

#[test]
fn sound_alone_and_a_missing_ffmpeg_are_named() {
    let (scratch, input) = with_card(16, 16);
    ffmpeg(
        &scratch,
        "-f lavfi -i sine=d=0.1 -i card.png -map 0 -map 1 -c:v png -disposition:v attached_pic song.flac",
    );
    reading(&scratch, "song.flac", "").fails_with(&["has sound but no video"]);
    ffmpeg(&scratch, &format!("{input} a.avi"));
    reading(&scratch, "a.avi", "").env("PATH", "").fails_with(&["`a.avi`", "install ffmpeg"]);
}

#[test]
fn a_clip_whose_size_changes_is_not_called_damaged() {
    let scratch = Scratch::new();
    for (name, size) in [("small.h264", "64x48"), ("large.h264", "96x64")] {
        ffmpeg(&scratch, &format!("-f lavfi -i testsrc2={size}:r=10:d=0.5 -bf 0 {name}"));
    }
    scratch.write("both.h264", [scratch.read("small.h264"), scratch.read("large.h264")].concat());
    ffmpeg(&scratch, "-r 10 -i both.h264 -c copy both.mp4");
    let seen = see(&scratch, "both.mp4", "");
    assert_eq!((seen.frames, seen.last.width()), (10, 64));
    seen.assert_said("changes its size");
    assert!(!seen.said.contains("damaged"), "{}", seen.said);
}

/// That is how ffmpeg 7 and later show an animated AVIF.
#[test]
fn a_still_before_the_moving_pictures_is_passed_over() {
    let scratch = Scratch::new();
    let inputs = "-f lavfi -i color=s=16x16:r=1:d=1 -f lavfi -i testsrc2=64x48:r=10:d=0.6";
    ffmpeg(&scratch, &format!("{inputs} -map 0 -map 1 -c:v png two.mov"));
    assert_eq!(see(&scratch, "two.mov", "").frames, 6);
    let script = "from PIL import Image
frames = [Image.new('RGB', (64, 48), (n * 40, 0, 0)) for n in range(6)]
frames[0].save('moving.avif', save_all=True, append_images=frames[1:], duration=100)";
    scratch.command(crate::support::python()).args(["-c", script]).exits(0);
    assert_eq!(see(&scratch, "moving.avif", "").frames, 6);
}
