{# im2col and col2im. A plane is one channel of one image. Along an axis, output `out` under tap
   `tap` of the filter covers the pixel out * stride + tap * dilation - pad.

   A solo work-item takes `run` of the `count` lines that are written. Any other takes one pixel of
   an image, or the taps of one output in one plane. #}
{% include "field.cl" %}

{% if p.fold %}
#define part_t in_t
{% else %}
#define part_t {{ {2: "ushort", 4: "uint", 8: "ulong"}[bytes] }}
{% endif %}
#define AXIS(a) const int a##_size, const int a##_taps, const int a##_outs, const int a##_stride, const int a##_pad, const int a##_dilation
#define MATRIX(m) __global part_t *restrict m, const index_t m##_at, const index_t m##_step, const index_t m##_down, const index_t m##_across
#define GEOMETRY const index_t count, const uint run, const uint channels, const int flipped, const int conj, AXIS(y), AXIS(x)

// Moves to a plane's pixels, and to the row of its first tap. `tap_step` leads to the next tap's.
#define ENTER(plane) \
  const index_t item = (plane) / channels, channel = (plane) % channels, taps = y_taps * x_taps; \
  const index_t pixels = image_at + item * image_step + channel * image_down; \
  const index_t tap_step = flipped ? -columns_down : columns_down; \
  index_t row = columns_at + item * columns_step + (channel * taps + (flipped ? taps - 1 : 0)) * columns_down
{% if p.solo %}

// How many outputs come before the pixel `edge`, when output 0 covers the pixel `first`.
int before(int edge, int first, int stride, int outs) {
  const uint gap = max(edge - first, 0);
  return min((int)(stride == 1 ? gap : (gap + stride - 1) / stride), outs);
}

// Runs the block for each plane among this work-group's lines, from its line `top` to `bottom`.
#define BANDS(lines) \
  const index_t start = (index_t)GROUP_ID * run; \
  index_t plane = start / lines; \
  for (int top = start % lines, left = min((index_t)run, count - start), bottom; \
       bottom = top + min(left, lines - top), left > 0; left -= bottom - top, top = 0, ++plane)
{% endif %}

{% if not p.fold %}
{% if complex and p.aligned and not p.solo %}
typedef {{ "ulong2" if bytes == 8 else "uint2" }} pair_t;
#define PAIR(m, at) ((__global pair_t *)m)[at]
#define MOVE(to, from) (PAIR(columns, to) = PAIR(image, from) ^ (pair_t)((part_t)0, (part_t)conj << {{ 8 * bytes - 1 }}))
#define CLEAR(to) (PAIR(columns, to) = (pair_t)(0))
{% elif complex %}
#define MOVE(to, from) (columns[2 * (to)] = image[2 * (from)], columns[2 * (to) + 1] = image[2 * (from) + 1] ^ (part_t)conj << {{ 8 * bytes - 1 }})
#define CLEAR(to) (columns[2 * (to)] = 0, columns[2 * (to) + 1] = 0)
{% else %}
#define MOVE(to, from) (columns[to] = image[from])
#define CLEAR(to) (columns[to] = 0)
{% endif %}

__kernel void anycl_im2col(GRID_ARGUMENTS, GEOMETRY, MATRIX(image), MATRIX(columns)) {
{% if p.solo %}
  const bool dense = image_across == 1 && columns_across == 1;
  // The lines of a tap then follow each other in the image as they do in its row.
  const bool shifted = dense && x_stride == 1 && y_stride == 1 && x_outs == x_size;
  BANDS(y_outs) {
    ENTER(plane);
    for (int r = 0; r < y_taps; ++r) {
      const int y = r * y_dilation - y_pad;
      const int p0 = max(before(0, y, y_stride, bottom), top), p1 = max(before(y_size, y, y_stride, bottom), p0);
      for (int s = 0; s < x_taps; ++s, row += tap_step) {
        const int x = s * x_dilation - x_pad;
        const int q0 = before(0, x, x_stride, x_outs), q1 = before(x_size, x, x_stride, x_outs);
#define TO(p, q) (row + ((index_t)(p) * x_outs + (q)) * columns_across)
        const int runs = q0 == q1 ? 0 : shifted ? min(p1 - p0, 1) : p1 - p0;
        for (int p = p0; p < p0 + runs; ++p) {
          const size_t to = TO(p, q0), len = q1 - q0 + (shifted ? (index_t)(p1 - p0 - 1) * x_outs : 0);
          const size_t from = pixels + ((index_t)(p * y_stride + y) * x_size + (q0 * x_stride + x)) * image_across;
          if (dense && x_stride == 1) for (size_t i = 0; i < len; ++i) MOVE(to + i, from + i);
          else if (dense && x_stride == 2) for (size_t i = 0; i < len; ++i) MOVE(to + i, from + 2 * i);
          else for (size_t i = 0; i < len; ++i) MOVE(to + i * columns_across, from + i * x_stride * image_across);
        }
        for (int q = 0; q < q0; ++q) for (int p = p0; p < p1; ++p) CLEAR(TO(p, q));
        for (int q = q1; q < x_outs; ++q) for (int p = p0; p < p1; ++p) CLEAR(TO(p, q));
        for (int p = top; p < p0; ++p) for (int q = 0; q < x_outs; ++q) CLEAR(TO(p, q));
        for (int p = p1; p < bottom; ++p) for (int q = 0; q < x_outs; ++q) CLEAR(TO(p, q));
      }
    }
  }
{% else %}
  const uint id = GLOBAL_ID, outs = (uint)y_outs * x_outs, out = id % outs;
  if (id >= count) return;
  ENTER(id / outs);
  row += out * columns_across;
  // A place in the padding before the image wraps around, and so lies beyond it too.
  const uint top = out / x_outs * y_stride - y_pad, left = out % x_outs * x_stride - x_pad;
  for (uint r = 0, y = top; r < y_taps; ++r, y += y_dilation)
    for (uint s = 0, x = left; s < x_taps; ++s, x += x_dilation, row += tap_step) {
      if (y < y_size && x < x_size) MOVE(row, pixels + ((index_t)y * x_size + x) * image_across);
      else CLEAR(row);
    }
{% endif %}
}
{% else %}
// Each pixel sums its taps in the filter's order, so no two work-items write one element.
#define STORE(at, total) SET(image, at, is_zero(beta) ? (total) : (total) + scale(beta, GET(image, at)))

// Goes through an axis's taps, with the output from which each reaches `pixel`. There is one only
// if `rest` is 0 and `out` is in range.
#define TAPS(a, tap, out, rest, pixel) \
  for (int tap = 0, out = (uint)(pixel + a##_pad) / a##_stride, rest = pixel + a##_pad - out * a##_stride; \
       tap < a##_taps && out >= 0; \
       ++tap, rest -= a##_rest, out -= a##_whole + (rest < 0), rest += rest < 0 ? a##_stride : 0)
#define PIECE 256

// `whole` and `rest` are the dilation divided by the stride.
__kernel void anycl_col2im(GRID_ARGUMENTS, GEOMETRY, MATRIX(image), MATRIX(columns), FACTOR_ARGUMENT(beta),
    const int y_whole, const int y_rest, const int x_whole, const int x_rest) {
  const value_t beta = FACTOR(beta);
{% if p.solo %}
  value_t totals[PIECE]{{ ", earlier[PIECE]" if p.long else "" }};
  BANDS(y_size) {
    ENTER(plane);
    for (int y = top; y < bottom; ++y)
      for (int first = 0, width; first < x_size; first += width) {
        width = min(x_size - first, PIECE);
        for (int i = 0; i < width; ++i) totals[i] = {{ "earlier[i] = " if p.long else "" }}(value_t)(0);
{% if p.long %}
        uint terms = 0;
{% endif %}
        TAPS(y, r, p, y_off, y) {
          if (y_off != 0 || p >= y_outs) continue;
          for (int s = 0; s < x_taps; ++s) {
            const int x = s * x_dilation - x_pad - first;
            const int q0 = before(0, x, x_stride, x_outs), len = before(width, x, x_stride, x_outs) - q0;
            if (len == 0) continue;
            const size_t from = row + (r * x_taps + s) * tap_step + ((index_t)p * x_outs + q0) * columns_across;
            __global const in_t *const line = columns + PARTS * from;
            value_t *const to = totals + (q0 * x_stride + x);
            if (columns_across == 1 && x_stride == 1) for (int i = 0; i < len; ++i) to[i] += GET(line, i);
            else for (int i = 0; i < len; ++i) to[i * x_stride] += GET(line, i * columns_across);
{% if p.long %}
            if (++terms % {{ block }} == 0)
              for (int i = 0; i < width; ++i) earlier[i] += totals[i], totals[i] = (value_t)(0);
{% endif %}
          }
        }
{% if p.long %}
        for (int i = 0; i < width; ++i) totals[i] += earlier[i];
{% endif %}
        const index_t line = pixels + ((index_t)y * x_size + first) * image_across;
        for (int i = 0; i < width; ++i) STORE(line + i * image_across, conjugate(totals[i], conj));
      }
  }
{% else %}
  const uint id = GLOBAL_ID, area = (uint)y_size * x_size, pixel = id % area;
  if (id >= count) return;
  ENTER(id / area);
  const int y = pixel / x_size, x = pixel % x_size;
  value_t total = (value_t)(0);
{% if p.long %}
  value_t earlier = total;
  uint terms = 0;
{% endif %}
  TAPS(y, r, p, y_off, y) {
    if (y_off != 0 || p >= y_outs) continue;
    TAPS(x, s, q, x_off, x)
      if (x_off == 0 && q < x_outs) {
        total += GET(columns, row + (r * x_taps + s) * tap_step + ((index_t)p * x_outs + q) * columns_across);
{% if p.long %}
        if (++terms % {{ block }} == 0) earlier += total, total = (value_t)(0);
{% endif %}
      }
  }
{% if p.long %}
  total += earlier;
{% endif %}
  STORE(pixels + pixel * image_across, conjugate(total, conj));
{% endif %}
}
{% endif %}
