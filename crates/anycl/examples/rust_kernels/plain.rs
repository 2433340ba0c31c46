//! The peers on native threads: plain rayon loops.

use rayon::prelude::*;

pub fn saxpy(out: &mut [f32], a: f32, x: &[f32], y: &[f32]) {
    (out, x, y)
        .into_par_iter()
        .for_each(|(out, x, y)| *out = a * x + y);
}

pub fn stencil(out: &mut [f32], grid: &[f32], width: usize, height: usize) {
    out.par_iter_mut().enumerate().for_each(|(i, out)| {
        let (x, y) = (i % width, i / width);
        *out = match x == 0 || y == 0 || x == width - 1 || y == height - 1 {
            true => grid[i],
            false => {
                0.2 * (grid[i] + grid[i - 1] + grid[i + 1] + grid[i - width] + grid[i + width])
            }
        };
    });
}

pub fn mandelbrot(out: &mut [u32], width: usize, step: f32, limit: u32) {
    out.par_iter_mut().enumerate().for_each(|(i, out)| {
        let cr = (i % width) as f32 * step - 2.0;
        let ci = (i / width) as f32 * step - 1.125;
        let (mut zr, mut zi, mut n) = (0f32, 0f32, 0);
        while n < limit && zr * zr + zi * zi <= 4.0 {
            (zr, zi, n) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci, n + 1);
        }
        *out = n;
    });
}
