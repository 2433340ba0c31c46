//! Bicubic resizing with Pillow's geometry and rounding, which the model was trained and measured with.
//!
//! Only the pixels that the crop keeps are computed, so a long thin picture costs no more memory.

/// Rows of pixels, each grey or red, green and blue, and then perhaps an opacity, which is ignored.
pub struct Bitmap {
    pub width: usize,
    pub height: usize,
    /// The bytes in a pixel.
    pub samples: usize,
    pub bytes: Vec<u8>,
}

/// The pixels of a line that make one pixel of the resized line, and their weights.
type Blend = Vec<(usize, i32)>;

/// A weight of 1. With as many bits as Pillow has, a pixel midway between two levels rounds as there.
const ONE: i32 = 1 << 22;

impl Bitmap {
    pub fn at(&self, channel: usize, y: usize, x: usize) -> u8 {
        let sample = if self.samples < 3 { 0 } else { channel };
        self.bytes[(y * self.width + x) * self.samples + sample]
    }

    /// Resizes it so that its shorter side is `shorter`, and keeps a square from the middle.
    pub fn resize_and_crop(&self, shorter: usize, side: usize) -> Self {
        let shortest = self.width.min(self.height);
        let [across, down] = [self.width, self.height].map(|len| {
            let resized = (shorter as u64 * len as u64 / shortest as u64) as f64;
            let first = ((resized - side as f64) / 2.0).round_ties_even();
            let pixels = (0..side).map(|at| first + at as f64);
            Vec::from_iter(pixels.map(|at| blend(len, len as f64 / resized, at)))
        });
        let rows = down.iter().flatten().map(|&(row, _)| row);
        let (top, bottom) = (rows.clone().min().unwrap_or(0), rows.max().unwrap_or(0));
        let narrow = Self::from_fn(side, bottom + 1 - top, |channel, y, x| {
            mix(&across[x], |x| self.at(channel, top + y, x))
        });
        Self::from_fn(side, side, |channel, y, x| {
            mix(&down[y], |y| narrow.at(channel, y - top, x))
        })
    }

    fn from_fn(width: usize, height: usize, byte: impl Fn(usize, usize, usize) -> u8) -> Self {
        let bytes = (0..3 * width * height).map(|at| byte(at % 3, at / 3 / width, at / 3 % width));
        Self {
            width,
            height,
            samples: 3,
            bytes: bytes.collect(),
        }
    }
}

/// The blend for pixel `at`, when `len` pixels shrink by `scale`. A filter that shrinks is widened.
fn blend(len: usize, scale: f64, at: f64) -> Blend {
    let (centre, spread) = ((at + 0.5) * scale, scale.max(1.0));
    let [first, end] = [-2.0, 2.0].map(|reach| ((centre + reach * spread + 0.5) as usize).min(len));
    let weight = |pixel: usize| match ((pixel as f64 + 0.5 - centre) / spread).abs() {
        x @ ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x @ ..2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    };
    let total: f64 = (first..end).map(weight).sum();
    let fixed = |at| (weight(at) / total * f64::from(ONE)).round() as i32;
    (first..end).map(|at| (at, fixed(at))).collect()
}

fn mix(blend: &Blend, byte: impl Fn(usize) -> u8) -> u8 {
    let terms = blend
        .iter()
        .map(|&(at, weight)| weight * i32::from(byte(at)));
    ((terms.sum::<i32>() + ONE / 2) / ONE).clamp(0, 255) as u8
}
