//! Pictures as a model's input, beside Pillow.

use anycl::ElementType::{F32, U8};

use crate::sandbox::Sandbox;

/// It defines `picture`, which is smooth and has no symmetry.
const PICTURE: &str = "from PIL import Image, ImageOps
y, x = np.indices((40, 60))
picture = Image.fromarray(np.uint8(np.dstack([4 * x, 6 * y, 128 + 100 * np.sin((x + 2 * y) / 15)])))
";

/// Checks that the model gets `expected` from `file`. That is Python, in which `seen` is the file.
#[track_caller]
fn assert_input(sandbox: &Sandbox, file: &str, flags: &str, expected: &str, tolerance: f64) {
    let command = format!("infer same.onnx -i {file} {flags} -o y.npy");
    sandbox.run(&command).exits(0);
    sandbox.numpy(&format!(
        "{PICTURE}seen = ImageOps.exif_transpose(Image.open('{file}')).convert('RGB')
planes = lambda rgb: np.float64(rgb).transpose(2, 0, 1)[None]
found, expected = np.load('y.npy'), np.float64({expected})
assert found.shape == expected.shape, found.shape
assert abs(found - expected).max() <= {tolerance}, abs(found - expected).max()"
    ));
}

#[test]
fn every_kind_of_picture_is_read_and_turned() {
    let sandbox = Sandbox::native();
    sandbox.identity(U8, "height width 3");
    sandbox.numpy(&format!(
        "{PICTURE}for turn in range(1, 9):
    exif = Image.Exif(); exif[0x112] = turn
    picture.save(f'{{turn}}.jpg', exif=exif, subsampling=0)
picture.save('8.png', exif=exif)
for mode in 'L', 'P', 'RGBA': picture.convert(mode).save(mode + '.PNG')
for mode in 'L', 'CMYK': picture.convert(mode).save(mode + '.jpeg')
picture.save('progressive.jpg', progressive=True, subsampling=0)
picture.save('png.jpg', 'PNG')"
    ));
    let files = "1.jpg 2.jpg 3.jpg 4.jpg 5.jpg 6.jpg 7.jpg 8.jpg 8.png L.PNG P.PNG RGBA.PNG L.jpeg \
        CMYK.jpeg progressive.jpg png.jpg";
    for file in files.split(' ') {
        assert_input(&sandbox, file, "", "seen", 4.0);
    }
}

#[test]
fn a_picture_is_resized_and_normalised() {
    let sandbox = Sandbox::native();
    sandbox.numpy(&format!("{PICTURE}picture.save('p.png')"));
    let check = |axes, flags, expected, tolerance| {
        sandbox.identity(F32, axes);
        assert_input(&sandbox, "p.png", flags, expected, tolerance);
    };
    let imagenet = "planes((np.float64(seen) / 255 - [.485, .456, .406]) / [.229, .224, .225])";
    check("n 3 h w", "", imagenet, 1e-6);
    let caffe = "planes(np.float64(seen)[..., ::-1] - [104, 117, -123])";
    check(
        "n c h w",
        "--bgr --scale 255 --mean 104,117,-123",
        caffe,
        1e-4,
    );
    check(
        "n h w 3",
        "--mean 0.5 --deviation 0.5",
        "[np.float64(seen) / 127.5 - 1]",
        1e-6,
    );
    check(
        "1 1 h w",
        "",
        "np.float64([[np.array(seen.convert('L'))]]) / 255",
        0.004,
    );
    check(
        "1 3 10 24",
        "--scale 255",
        "planes(seen.resize((24, 10)))",
        1.1,
    );
    check(
        "1 3 h w",
        "--scale 255 --size 30x90",
        "planes(seen.resize((30, 90)))",
        1.1,
    );
    let middle = "planes(seen.crop((20, 10, 40, 30)).resize((8, 8)))";
    check("1 3 8 8", "--scale 255 --crop 0.5", middle, 1.1);
}

#[test]
fn a_bad_picture_is_refused() {
    let sandbox = Sandbox::native();
    sandbox.identity(F32, "1 3 h w");
    sandbox.numpy(&format!(
        "{PICTURE}import struct, zlib
for kind in 'jpg', 'png', 'gif':
    picture.resize((300, 200)).save('p.' + kind)
    data = open('p.' + kind, 'rb').read()
    open('cut.' + kind, 'wb').write(data[:len(data) * 2 // 3])
data = open('p.png', 'rb').read()
header = b'IHDR' + struct.pack('>II', 60000, 60000) + data[24:29]
open('huge.png', 'wb').write(data[:12] + header + struct.pack('>I', zlib.crc32(header)) + data[33:])"
    ));
    for (arguments, cause) in [
        ("cut.jpg", "cut.jpg: cannot read the JPEG"),
        ("cut.png", "cut.png: cannot read the PNG"),
        ("p.gif", "p.gif: this is neither a JPEG nor a PNG"),
        ("huge.png", "60000x60000 pixels"),
        ("p.png --size 60000", "not 60000x60000"),
        ("p.png --mean 1,2", "--mean has 2 numbers, for 3 channels"),
    ] {
        sandbox.refuses(&format!("same.onnx -i {arguments}"), 1, &[cause]);
    }
    sandbox.refuses("same.onnx -i p.png --deviation 0", 2, &["above 0"]);
    for axes in ["", "1 10", "1 8 h w"] {
        sandbox.identity(F32, axes);
        sandbox.refuses("same.onnx -i p.png", 1, &["no axis of 1 or 3 channels"]);
    }
}
