{% include "types.cl" %}
{% from "curves.cl" import alarm, define, exponential, watch %}
{% from "finish.cl" import activate %}
{% set W = p.width %}
{{ alarm() -}}
#define RELU 1
#define CURVE 2
{% if curve %}
{{ exponential(W, true) }}{{ define(curve, W) -}}
{% endif %}
{% set rows = range(p.rows) %}
{% set vectors = range(p.vectors) %}
{% set form = {"patches": true} %}
{% include "window.cl" %}
{% include "prefetch.cl" %}
#define BIAS 2
#define RESIDUAL 4
#define LATE_RESIDUAL 16
#define MR {{ p.rows }}
#define NR {{ p.vectors * W }}
#define LINE {{ 32 if input == "f16" else 16 }}

#define STEP(p) { \
{% for v in vectors %}
  const sum{{ W }} y{{ v }} = in_load{{ W }}(strip + (p) * NR + {{ v * W }}); \
{% endfor %}
  sum{{ W }} x; \
{% for r in rows %}
  x = (sum{{ W }})(in_load1(from{{ r }} + at + (p)));{% for v in vectors %} v{{ r }}_{{ v }} += x * y{{ v }};{% endfor %} \
{% endfor %}
}
#define ADD_RESIDUAL() { \
{% for r in rows %}
 {% for v in vectors %} v{{ r }}_{{ v }} += out_load{{ W }}(added + (size_t)min(row + {{ r }}, m - 1) * residual_down + col{{ v }});{% endfor %} \
{% endfor %}
}

// C = A * B for each group, where the rows of A are patches, which are read where they lie. B is
// packed in strips of NR columns, each k deep. Its last vector ends at column n, and so may overlap
// the one before it. A job is `block_rows` rows of `block_strips` strips. It is walked `panel` strips
// at a time, which stay in the cache. Without `is_window`, row i of A simply starts at i * lda.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_direct(GRID_ARGUMENTS, const int m, const int n, const int lines, const int is_window,
    const int block_rows, const int block_strips, const int panel,
    __global const in_t *restrict a, const index_t a_at, const int lda,
    __global const in_t *restrict b, const index_t b_at, __global const in_t *restrict zeros, const index_t zeros_at,
    __global out_t *restrict c, const index_t c_at, const int ldc, const int terms,
    __global const out_t *restrict bias, const index_t bias_at,
    __global const out_t *restrict residual, const index_t residual_at, const int residual_down,
    const int activation, const float curve_p, const float curve_q, ALARM_ARGUMENTS WINDOW_ARGUMENTS) {
  const int strips = (n + NR - 1) / NR, across = (strips + block_strips - 1) / block_strips, down = (m + block_rows - 1) / block_rows;
  const int job = GROUP_ID, group = job / (across * down), top = job / across % down * block_rows, bottom = min(m, top + block_rows);
  const int first_strip = job % across * block_strips, end_strip = min(strips, first_strip + block_strips);
  const size_t strip_size = (size_t)lines * w_span * w_channels * NR;
  __global const in_t *images = a + a_at + group * w_channels, *filters = b + b_at + group * strips * strip_size;
  __global const out_t *added = residual + residual_at + group * n;
  __global out_t *results = c + c_at + group * n;

  PLAIN for (int first = first_strip; first < end_strip; first += panel) {
    const int end = min(end_strip, first + panel);
    // The next panel is fetched from memory a line at a time, while this one is used.
    __global const in_t *ahead = filters + end * strip_size, *const last_ahead = filters + min(end_strip, end + panel) * strip_size;
    PLAIN for (int row = top; row < bottom; row += MR) {
      // Rows past the edge repeat the last, and store the same values again.
      spot_t corners[MR];
      if (is_window) PLAIN for (int r = 0; r < MR; ++r) corners[r] = CORNER(row + r);

      PLAIN for (int s = first; s < end; ++s) {
{% for v in vectors %}
        const int col{{ v }} = min(s * NR + {{ v * W }}, n - {{ W }});
        sum{{ W }} v0_{{ v }} = terms & BIAS ? out_load{{ W }}(bias + bias_at + group * n + col{{ v }}) : (sum{{ W }})(0){% for r in rows[1:] %}, v{{ r }}_{{ v }} = v0_{{ v }}{% endfor %};
{% endfor %}
        if (terms & (RESIDUAL | LATE_RESIDUAL)) {
{% for r in rows %}
          PREFETCH(added + (size_t)(row + {{ r }}) * residual_down + col0);
{% endfor %}
        }
        __global const in_t *strip = filters + s * strip_size;
        PLAIN for (int line = 0; line < lines; ++line) {
          PLAIN for (uint place = 0; place < w_span; ++place) {
            __global const in_t {% for r in rows %}*from{{ r }}{{ ";" if loop.last else ", " }}{% endfor %}

            if (is_window) {
              spot_t here;
              here.y = line * w_step_y;
              here.x = place * w_step_x;
              here.at = here.y * w_line + here.x * lda;
{% for r in rows %}
              from{{ r }} = INSIDE(corners[{{ r }}], here) ? images + (corners[{{ r }}].at + here.at) : zeros + zeros_at;
{% endfor %}
            } else {
{% for r in rows %}
              from{{ r }} = images + (size_t)min(row + {{ r }}, m - 1) * lda;
{% endfor %}
            }
            size_t at = 0;
            const size_t whole = w_channels & ~3u;
            // Past its end, `ahead` would fetch what another job needs.
            const size_t advance = ahead < last_ahead ? LINE : 0;
            PLAIN for (; at < whole; at += 4, strip += 4 * NR, ahead += advance) {
              PREFETCH(ahead);
              STEP(0) STEP(1) STEP(2) STEP(3)
            }
            PLAIN for (; at < w_channels; ++at, strip += NR) STEP(0)
          }
        }
        if (terms & RESIDUAL) ADD_RESIDUAL()
{{ activate(grid("v", rows, vectors), W) -}}
{% if curve %}
        if (terms & LATE_RESIDUAL) ADD_RESIDUAL()
{% endif %}
{% for v in vectors %}
        if (s * NR + {{ v * W }} < n) {
{% if output == "f16" %}
{{ watch(grid("v", rows, [v]), W) -}}
{% endif %}
{% for r in rows %}
          out_store{{ W }}(v{{ r }}_{{ v }}, results + (size_t)min(row + {{ r }}, m - 1) * ldc + col{{ v }});
{% endfor %}
        }
{% endfor %}
      }
    }
  }
}
