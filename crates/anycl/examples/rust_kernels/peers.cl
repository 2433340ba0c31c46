// The benchmark's kernels, written directly: 32-bit indices, a two-dimensional range where there is
// a grid, no bounds checks, and the compiler's own choice of which operations to fuse.

__kernel void saxpy(__global float *restrict out, float a, __global const float *restrict x,
                    __global const float *restrict y) {
  const size_t i = get_global_id(0);
  out[i] = a * x[i] + y[i];
}

__kernel void stencil(__global float *restrict out, __global const float *restrict grid, uint width,
                      uint height) {
  const int x = get_global_id(0), y = get_global_id(1), w = width, i = y * w + x;
  if (x == 0 || y == 0 || x == w - 1 || y == height - 1) out[i] = grid[i];
  else out[i] = 0.2f * (grid[i] + grid[i - 1] + grid[i + 1] + grid[i - w] + grid[i + w]);
}

__kernel void blur(__global float *restrict out, __global const float *restrict image, uint width,
                   uint height) {
  const int x = get_global_id(0), y = get_global_id(1), w = width, h = height;
  float sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      sum += image[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
  out[y * w + x] = sum * (1.0f / 9.0f);
}

__kernel void nbody(__global float *restrict out, __global const float4 *restrict bodies, uint count) {
  const size_t i = get_global_id(0);
  const float4 own = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (uint j = 0; j < count; j++) {
    const float4 other = bodies[j];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float near = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f), pull = other.w * near * near * near;
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
}

__kernel void log_sum_exp(__global float *restrict out, __global const float *restrict x, uint cols) {
  __global const float *row = x + get_global_id(0) * cols;
  float top = -INFINITY, sum = 0;
  for (uint col = 0; col < cols; col++) top = fmax(top, row[col]);
  for (uint col = 0; col < cols; col++) sum += exp(row[col] - top);
  out[get_global_id(0)] = top + log(sum);
}

__kernel void softmax(__global float *restrict out, __global const float *restrict x,
                      __global const float *restrict totals, uint cols) {
  const int row = get_global_id(1), i = row * cols + get_global_id(0);
  out[i] = exp(x[i] - totals[row]);
}

__kernel void exponential(__global float *restrict out, __global const float *restrict x,
                          __global const float *restrict totals) {
  const size_t i = get_global_id(0);
  out[i] = exp(x[i] - totals[i]);
}

#define MANDELBROT(name) __kernel void name(__global uint *restrict out, uint width, float step, uint limit) { \
  const int x = get_global_id(0), y = get_global_id(1); \
  const float cr = x * step - 2.0f, ci = y * step - 1.125f; \
  float zr = 0, zi = 0; \
  uint n = 0; \
  while (n < limit && zr * zr + zi * zi <= 4.0f) { \
    const float next = zr * zr - zi * zi + cr; \
    zi = 2.0f * zr * zi + ci; \
    zr = next; \
    n++; \
  } \
  out[y * width + x] = n; \
}
MANDELBROT(mandelbrot)

// This one rounds each operation, as Rust does, and so draws the same picture.
#pragma OPENCL FP_CONTRACT OFF
MANDELBROT(unfused)
