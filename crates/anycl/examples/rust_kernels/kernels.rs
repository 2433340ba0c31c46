//! The marked functions that are timed.

#[anycl::kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &[f32]) -> f32 {
    a * x[i] + y[i]
}

#[anycl::kernel]
pub fn stencil(i: usize, grid: &[f32], width: usize, height: usize) -> f32 {
    let x = i % width;
    let y = i / width;
    if x == 0 || y == 0 || x == width - 1 || y == height - 1 {
        return grid[i];
    }
    0.2 * (grid[i] + grid[i - 1] + grid[i + 1] + grid[i - width] + grid[i + width])
}

/// `a * b + c`. Rust fuses it only when asked, where a C compiler does so by itself.
#[anycl::kernel]
pub fn mad<const FUSED: bool>(a: f32, b: f32, c: f32) -> f32 {
    if FUSED { a.mul_add(b, c) } else { a * b + c }
}

#[anycl::kernel]
pub fn mandelbrot<const FUSED: bool>(i: usize, width: usize, step: f32, limit: u32) -> u32 {
    let cr = (i % width) as f32 * step - 2.0;
    let ci = (i / width) as f32 * step - 1.125;
    let mut zr = 0.0;
    let mut zi = 0.0;
    let mut n = 0;
    while n < limit && mad::<FUSED>(zr, zr, zi * zi) <= 4.0 {
        let next = mad::<FUSED>(zr, zr, -(zi * zi)) + cr;
        zi = mad::<FUSED>(2.0 * zr, zi, ci);
        zr = next;
        n += 1;
    }
    n
}

#[anycl::kernel]
pub fn blur((y, x): (usize, usize), image: &[f32], width: usize, height: usize) -> f32 {
    let mut sum = 0.0;
    for dy in -1..=1 {
        for dx in -1..=1 {
            let row = (y as i32 + dy).clamp(0, height as i32 - 1) as usize;
            let col = (x as i32 + dx).clamp(0, width as i32 - 1) as usize;
            sum += image[row * width + col];
        }
    }
    sum * (1.0 / 9.0)
}

/// The acceleration of a body. Each has a position and a mass.
#[anycl::kernel]
pub fn nbody(i: usize, bodies: &[[f32; 4]]) -> [f32; 3] {
    let [x, y, z, _] = bodies[i];
    let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
    for &[bx, by, bz, mass] in bodies {
        let (dx, dy, dz) = (bx - x, by - y, bz - z);
        let near = dx.mul_add(dx, dy.mul_add(dy, dz.mul_add(dz, 0.01))).rsqrt();
        let pull = mass * near * near * near;
        (ax, ay, az) = (
            dx.mul_add(pull, ax),
            dy.mul_add(pull, ay),
            dz.mul_add(pull, az),
        );
    }
    [ax, ay, az]
}

/// The first half of a softmax.
#[anycl::kernel]
pub fn log_sum_exp(row: usize, x: &[f32], cols: usize) -> f32 {
    let row = &x[row * cols..][..cols];
    let top = row.iter().fold(f32::NEG_INFINITY, |top, &v| top.max(v));
    top + row.iter().map(|v| (v - top).exp()).sum::<f32>().ln()
}

#[anycl::kernel]
pub fn softmax(i: usize, x: &[f32], totals: &[f32], cols: usize) -> f32 {
    (x[i] - totals[i / cols]).exp()
}

/// The same without a division, which should be no faster.
#[anycl::kernel]
pub fn exponential(i: usize, x: &[f32], totals: &[f32]) -> f32 {
    (x[i] - totals[i]).exp()
}

#[anycl::kernel]
pub fn histogram(i: usize, x: &[f32], bins: f32) -> (usize, u32) {
    ((x[i] * bins) as u32 as usize, 1)
}

#[anycl::kernel]
pub fn element(i: usize, x: &[f32]) -> f32 {
    x[i]
}
