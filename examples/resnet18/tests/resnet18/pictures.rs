//! Pictures that Pillow writes, and what the NumPy script makes of them.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{WEIGHTS, fails, program, succeeds, with_weights};

/// Debian's own, which sees its NumPy and Pillow.
const PYTHON: &str = "/usr/bin/python3";

/// Runs `code` in a new folder. It has `draw(width, height)`, a picture with edges and gradients.
fn drawn(code: &str) -> TempDir {
    let prelude = "from PIL import Image
def draw(*size):
    ramp = Image.linear_gradient('L')
    bands = Image.effect_mandelbrot((400, 400), (-2, -1.2, 0.8, 1.2), 20), ramp, ramp.rotate(70)
    return Image.merge('RGB', [band.resize(size) for band in bands])\n";
    let folder = tempfile::tempdir().unwrap();
    let mut python = Command::new(PYTHON);
    succeeds((python.current_dir(&folder)).args(["-c", &format!("{prelude}{code}")]));
    folder
}

/// The likeliest classes must be the script's, with probabilities this close in percentage points.
fn assert_classified(picture: &Path, tolerance: f64) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/reference.py");
    let weights = WEIGHTS.join("model.safetensors");
    let theirs = succeeds(Command::new(PYTHON).arg(script).arg(weights).arg(picture));
    let ours = succeeds(with_weights("--repeats 1").arg(picture));
    let classes = Vec::from_iter(ours.lines().filter_map(|line| line.split_once("% ")));
    assert_eq!((classes.len(), theirs.lines().count()), (5, 5));
    for ((percent, name), line) in classes.into_iter().zip(theirs.lines()) {
        let (class, probability) = line.split_once(' ').unwrap();
        let [found, expected] = [percent.trim(), probability].map(|x| x.parse::<f64>().unwrap());
        let near = (found - 100.0 * expected).abs() <= tolerance;
        assert!(
            near && name.ends_with(&format!("(class {class})")),
            "{ours}\n{theirs}"
        );
    }
}

#[test]
fn a_png_is_classified_as_pillow_and_numpy_do() {
    let folder = drawn("draw(701, 450).convert('RGBA').save('wide.png')");
    assert_classified(&folder.path().join("wide.png"), 0.02);
}

/// JPEG decoders may differ by a level or two in a pixel.
#[test]
fn a_jpeg_is_classified_as_pillow_and_numpy_do() {
    let folder = drawn("draw(150, 203).save('small.jpg', quality=95, subsampling=0)");
    assert_classified(&folder.path().join("small.jpg"), 0.5);
}

/// A picture is read before the weights are, so an error about those shows that it was taken.
#[test]
fn other_colour_modes_and_odd_shapes_are_read() {
    let folder = drawn(
        "for mode in '1', 'L', 'LA', 'P', 'I': draw(40, 30).convert('L').convert(mode).save(mode + '.png')
for mode in 'L', 'CMYK': draw(40, 30).convert(mode).save(mode + '.jpg')
draw(41, 33).save('progressive.jpg', progressive=True)
draw(1, 1).save('dot.jpg')
draw(1, 60000).save('thin.png')",
    );
    for entry in fs::read_dir(&folder).unwrap() {
        let mut command = program("--weights nowhere");
        fails(
            command.arg(entry.unwrap().path()),
            &["nowhere/model.safetensors"],
        );
    }
}

#[test]
fn a_damaged_picture_gets_a_clear_error() {
    let folder = drawn(
        "picture = draw(300, 200)
picture.save('png', 'PNG')
picture.save('jpeg', 'JPEG')
picture.save('progressive', 'JPEG', progressive=True)
picture.save('gif', 'GIF')",
    );
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    let mut cases = vec![
        (Vec::new(), "empty"),
        (read("gif"), "neither a JPEG nor a PNG"),
    ];
    for (name, cause) in [
        ("png", "the PNG is damaged"),
        ("jpeg", "the JPEG is damaged"),
        ("progressive", "the JPEG is damaged"),
    ] {
        let whole = read(name);
        let lengths = [20, whole.len() / 2, whole.len() - 40];
        cases.extend(lengths.map(|len| (whole[..len].to_vec(), cause)));
    }
    let (mut flipped, mut huge) = (read("png"), read("jpeg"));
    flipped[1000] ^= 1;
    let frame = huge.windows(2).position(|x| x == [0xff, 0xc0]).unwrap();
    huge[frame + 5..frame + 9].fill(0xf0);
    cases.extend([
        (flipped, "the PNG is damaged"),
        (huge, "61680x61680 pixels"),
    ]);

    let path = folder.path().join("bad");
    let run = |cause| {
        fails(
            program("--weights nowhere").arg(&path),
            &["cannot read", "/bad", cause],
        )
    };
    run("No such file");
    for (bytes, cause) in cases {
        fs::write(&path, bytes).unwrap();
        run(cause);
    }
}
