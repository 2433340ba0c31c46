{# How the packed family gathers a panel of a convolution's B. #}
{% set W = p.width %}
void gather_b(__local sum1 *panel, __global const in_t *images, uint ldb, int first, int kc, int col, int cols WINDOW_ARGUMENTS) {
  spot_t taps[KC];
  PLAIN for (int p = 0; p < kc; ++p) taps[p] = tap(first + p, first + kc, ldb WINDOW);

  for (int j = 0; j < CEIL_DIV(cols, NR) * NR; j += W) {
    // Most runs of pixels are evenly spaced in memory, even across the end of a line.
    union { uint{{ W }} all; uint each[W]; } y, x, at;
    uint step = w_stride_x;
    PLAIN for (int e = 0; e < W; ++e) {
      const spot_t spot = corner(col + min(j + e, cols - 1) WINDOW);
      y.each[e] = spot.y;
      x.each[e] = spot.x;
      at.each[e] = spot.at;
      if (j + e < cols && spot.at != at.each[0] + e * w_stride_x) step = 0;
    }
    const uint{{ W }} ys = y.all, xs = x.all, ats = at.all;
    const uint starts = (step == 1 || step == 2) && w_end >= step * W ? w_end - step * W + 1 : 0;

    __local sum1 *to = panel + j / NR * NR * KC + j % NR;
    PLAIN for (int p = 0; p < kc; ++p, to += NR) {
      const int{{ W }} inside = (ys + taps[p].y < w_height) & (xs + taps[p].x < w_width);
      const uint start = ats.s0 + taps[p].at;
      sum{{ W }} v;
      if (start < starts) {
        PREFETCH(images + start + 2 * W);
        v = in_load{{ W }}(images + start);
        if (step == 2) v = (sum{{ W }})(v.even, in_load{{ W }}(images + start + W).even);
      } else {
        const uint{{ W }} from = (ats + taps[p].at) & as_uint{{ W }}(inside);
        v = (sum{{ W }})({% for e in range(W) %}in_load1(images + from{{ part(W, e) }}){{ "" if loop.last else ", " }}{% endfor %});
      }
{% if input == "f64" %}
      VECTOR(to) = as_double{{ W }}(as_long{{ W }}(v) & convert_long{{ W }}(inside));
{% else %}
      VECTOR(to) = as_float{{ W }}(as_int{{ W }}(v) & inside);
{% endif %}
    }
  }
}
