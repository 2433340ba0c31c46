{% include "gemm.cl" %}
{% from "finish.cl" import apply %}
{% set W = p.width %}
{% set holds = output in ["f16", "bf16"] or form.fused %}

#define MR {{ p.rows }}
#define NR {{ p.vectors * W }}
#define KC {{ p.k }}
#define W {{ W }}
#define STRIP {{ strip }}
{% if form.a.major == "depth" %}
#define A_AT(row, p) ((row) * (STRIP / MR) + (p))
{% else %}
#define A_AT(row, p) ((p) * {{ lane }} + (row))
{% endif %}
#define VECTOR(p) (*(__local sum{{ W }} *)(p))

{% include "prefetch.cl" %}
#define LINE (64 / {{ {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}[input] }})

{% if form.gathered %}
{% include "patches.cl" %}
{% else %}
// Packs kc by cols of B into strips of NR columns, the last one padded with zeros.
void pack_b(__local sum1 *panel, __global const in_t *b, index_t ldb, int kc, int cols) {
  const int whole = cols / NR * NR;
{% if form.b.major == "edge" %}
  for (int p = 0; p < kc; ++p) {
    for (int j = 0; j < whole; j += NR) {
      PREFETCH(b + b_index(j, p + 8));
{% for v in range(p.vectors) %}
      VECTOR(panel + j * KC + p * NR + {{ v * W }}) = in_load{{ W }}(b + b_index(j + {{ v * W }}, p));
{% endfor %}
    }
  }
{% else %}
  for (int j = 0; j < whole; j += W) {
    __local sum1 *to = panel + j / NR * NR * KC + j % NR;
    int p = 0;
    for (; p + W <= kc; p += W) {
      // Each round of splitting even from odd elements is one step of a transposition.
{% set rounds = {2: 1, 4: 2, 8: 3, 16: 4}[W] %}
{% for e in range(W) %}
      PREFETCH(b + b_index(j + W + {{ e }}, p));
      const sum{{ W }} t0_{{ e }} = in_load{{ W }}(b + b_index(j + {{ e }}, p));
{% endfor %}
{% for r in range(rounds) %}
{% for e in range(W) %}
{% set half = "even" if e < W // 2 else "odd" %}
      const sum{{ W }} t{{ r + 1 }}_{{ e }} = (sum{{ W }})(t{{ r }}_{{ 2 * e % W }}.{{ half }}, t{{ r }}_{{ 2 * e % W + 1 }}.{{ half }});
{% endfor %}
{% endfor %}
{% for e in range(W) %}
      VECTOR(to + (p + {{ e }}) * NR) = t{{ rounds }}_{{ e }};
{% endfor %}
    }
    PLAIN for (; p < kc; ++p)
      PLAIN for (int e = 0; e < W; ++e) to[p * NR + e] = in_load1(b + b_index(j + e, p));
  }
{% endif %}
  if (whole == cols) return;
  for (int p = 0; p < kc; ++p) {
    __local sum1 *to = panel + whole * KC + p * NR;
{% for v in range(p.vectors) %}
    VECTOR(to + {{ v * W }}) = (sum{{ W }})(0);
{% endfor %}
    PLAIN for (int j = whole; j < cols; ++j) to[j - whole] = in_load1(b + b_index(j, p));
  }
}
{% endif %}

// Packs kc of the next strips of A, of which `left` rows exist. Missing rows repeat the last.
void pack_a(__local sum1 *strips, __global const in_t *a, index_t lda, int kc, int left) {
{% if form.a.major == "depth" %}
  PLAIN for (int i = 0; i < MR; ++i) {
    __global const in_t *from = a + a_index(min(i, left - 1), 0);
    int p = 0;
    for (; p + W <= kc; p += W) VECTOR(strips + A_AT(i, p)) = in_load{{ W }}(from + p);
    PLAIN for (; p < kc; ++p) strips[A_AT(i, p)] = in_load1(from + p);
  }
{% else %}
  const int rows = min(left, {{ strips }} * MR);
  for (int p = 0; p < kc; ++p) {
    for (int i = 0; i < rows; i += MR) {
      __local sum1 *to = strips + i / MR * STRIP + A_AT(0, p);
      PREFETCH(a + a_index(i, p + 8));
      if (i + {{ lane }} <= left) {
        *(__local sum{{ lane }} *)to = in_load{{ lane }}(a + a_index(i, p));
      } else {
        PLAIN for (int e = 0; e < MR; ++e) to[e] = in_load1(a + a_index(min(i + e, left - 1), p));
      }
    }
  }
{% endif %}
}

#define STEP(p) { \
{% for v in range(p.vectors) %}
  const sum{{ W }} y{{ v }} = VECTOR(right + (p) * NR + {{ v * W }}); \
{% endfor %}
  sum{{ W }} x; \
{% for r in range(p.rows) %}
  x = (sum{{ W }})(left[A_AT({{ r }}, p)]);{% for v in range(p.vectors) %} c{{ r }}_{{ v }} += x * y{{ v }};{% endfor %} \
{% endfor %}
}

// Each job is a block of C. Between passes over K its sums wait in C itself, or, where C is too
// narrow to hold them{{ " or has an epilogue" if form.fused else "" }}, in the work-group's share of `work`.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS, const int block_rows, const int block_cols{{ ", __global sum1 *work, const index_t work_at" if holds else "" }}) {
  __local sum{{ W }} panel_vectors[{{ p.panel }} * NR * KC / W];
  __local sum{{ [W, lane] | max }} strip_vectors[{{ strips * strip // ([W, lane] | max) }}];
  __local sum1 *panel = (__local sum1 *)panel_vectors, *strips = (__local sum1 *)strip_vectors;
  const sum1 first_beta = beta;

  for (uint index = GROUP_ID; index < JOBS(block_rows, block_cols); index += all_groups) {
    const job_t job = LOCATE(index, block_rows, block_cols, 1);
    const int rows = min(block_rows, m - job.row), cols = min(block_cols, n - job.col);
    // Passes are of even depth, so that the last is not a sliver.
    const int pass = CEIL_DIV(CEIL_DIV(job.depth, CEIL_DIV(job.depth, KC)), 16) * 16;

    for (int first = 0; first < job.depth; first += pass) {
      const int kc = min(pass, job.depth - first);
      const sum1 beta = {{ "first_beta" if holds else "first == 0 ? first_beta : 1" }};
{% if form.gathered %}
      gather_b(panel, IMAGES(job), ldb, job.first + first, kc, job.col, cols WINDOW);
{% else %}
      pack_b(panel, B_ORIGIN(job) + b_index(job.col, first), ldb, kc, cols);
{% endif %}

      for (int i = 0; i < rows; i += MR) {
        __global const in_t *from = A_ORIGIN(job) + a_index(job.row + i, first);
        const int strip = i / MR % {{ strips }};
        if (strip == 0) pack_a(strips, from, lda, kc, rows - i);
{% if form.a.major == "depth" %}
        const int lines = CEIL_DIV(kc, LINE), share = CEIL_DIV(lines, CEIL_DIV(cols, NR));
        int line = 0;
{% endif %}

        for (int j = 0; j < cols; j += NR) {
{% if form.fused %}
          // The last pass fetches the tile of the residual, or else of C, while it sums.
          const uint top = job.row + i, image = (job.col + j) / period, pixel = job.col + j - image * period;
          const index_t apart = first + kc < job.depth ? 0 : terms & RESIDUAL ? residual_down : ldc;
          __global const out_t *ahead = terms & RESIDUAL
              ? residual + (residual_at + job.item * residual_step + image * residual_image + top * apart + pixel)
              : C_ORIGIN(job) + (image * c_image + top * apart + pixel);
{% else %}
          __global out_t *to = C_ORIGIN(job) + (job.row + i) * ldc + job.col + j;
{% endif %}
{% if form.a.major == "depth" %}
          // The next strip of A is fetched a few lines at a time.
          PLAIN for (const int end = min(line + share, lines); line < end; ++line) {
{% for r in range(p.rows) %}
            PREFETCH(from + a_index(MR + {{ r }}, line * LINE));
{% endfor %}
          }
{% endif %}
{% for r in range(p.rows) %}
{% if form.fused %}
          PREFETCH(ahead + {{ r }} * apart); PREFETCH(ahead + {{ r }} * apart + NR - 1);
{% else %}
          PREFETCH(to + {{ r }} * ldc + NR - 1);
{% endif %}
          sum{{ W }} {% for v in range(p.vectors) %}c{{ r }}_{{ v }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
          __local const sum1 *left = strips + strip * STRIP, *right = panel + j * KC;
          int p = kc;
          PLAIN for (; p >= 4; p -= 4, left += A_AT(0, 4), right += 4 * NR) { STEP(0) STEP(1) STEP(2) STEP(3) }
          PLAIN for (; p > 0; --p, left += A_AT(0, 1), right += NR) STEP(0)
{% if holds %}

          __global sum1 *held = work + work_at + ((index_t)get_group_id(0) * block_rows + i) * block_cols + j * MR;
          if (first > 0) {
{% for r in range(p.rows) %}
           {% for v in range(p.vectors) %} c{{ r }}_{{ v }} += vload{{ W }}({{ r * p.vectors + v }}, held);{% endfor %}

{% endfor %}
          }
          if (first + kc < job.depth) {
{% for r in range(p.rows) %}
           {% for v in range(p.vectors) %} vstore{{ W }}(c{{ r }}_{{ v }}, {{ r * p.vectors + v }}, held);{% endfor %}

{% endfor %}
            continue;
          }
{% endif %}

          // A loop over the tile in memory costs little beside the sums, and builds much sooner.
          union { sum{{ W }} vectors[MR][NR / W]; sum1 sums[MR][NR]; } tile;
{% for r in range(p.rows) %}
         {% for v in range(p.vectors) %} tile.vectors[{{ r }}][{{ v }}] = c{{ r }}_{{ v }};{% endfor %}

{% endfor %}
{% if form.fused %}
          PLAIN for (int v = 0; v < NR / W; ++v) {
            const int col = job.col + j + v * W;
            if (!(ragged & STRIDED) && col % period + W <= period) {
              sum{{ W }} {% for r in range(p.rows) %}v{{ r }}_0 = tile.vectors[{{ r }}][v]{{ ";" if loop.last else ", " }}{% endfor %}

{{ apply(["job.item", "job.row + i", "col"], range(p.rows), [0], W, W, "") -}}
              continue;
            }
            PLAIN for (int e = 0; e < W; ++e) {
              sum1 {% for r in range(p.rows) %}v{{ r }}_0 = tile.sums[{{ r }}][v * W + e]{{ ";" if loop.last else ", " }}{% endfor %}

{{ apply(["job.item", "job.row + i", "col + e"], range(p.rows), [0], 1, 1, "") -}}
            }
          }
{% else %}
          const int height = min(MR, rows - i), width = min(NR, cols - j);
          PLAIN for (int r = 0; r < height; ++r, to += ldc) {
            if (width == NR) {
{% for v in range(p.vectors) %}
              UPDATE(out_load{{ W }}, out_store{{ W }}, to + {{ v * W }}, tile.vectors[r][{{ v }}]);
{% endfor %}
            } else {
              PLAIN for (int e = 0; e < width; ++e) UPDATE(out_load1, out_store1, to + e, tile.sums[r][e]);
            }
          }
{% endif %}
        }
      }
    }
  }
}
