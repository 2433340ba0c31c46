{# A matrix times a vector, for a processor: each work-group is one work-item, which streams LINES
   lines of the matrix together while it fetches the next ones. #}
{% include "gemm.cl" %}
{% include "prefetch.cl" %}
{% from "finish.cl" import finish %}
{% set W = p.width %}
{% set along = form.a.major == "depth" %}
{% set lines = range(8) %}

#define LINES 8
#define ROWS {{ rows }}
#define X(p) in_load1(x + b_index(0, p))
{% if form.b.major == "depth" %}
#define X_RUN(p) in_load{{ W }}(x + (p))
{% else %}
#define X_RUN(p) (sum{{ W }})({% for e in range(W) %}X((p) + {{ e }}){{ "" if loop.last else ", " }}{% endfor %})
{% endif %}

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
  const job_t job = LOCATE(GROUP_ID, ROWS, 1, 1);
  const int rows = min(ROWS, m - job.row);
  __global const in_t *corner = A_ORIGIN(job) + a_index(job.row, 0), *x = B_ORIGIN(job);
  sum{{ W }} vectors[(ROWS + {{ W - 1 }}) / {{ W }}];
  sum1 *sums = (sum1 *)vectors;
{% if along %}
  for (int i = 0; i < rows; i += LINES) {
    // Lines past the edge repeat the last, and are never stored.
{% for r in lines %}
    __global const in_t *line{{ r }} = corner + min(i + {{ r }}, rows - 1) * lda;
    sum{{ W }} s{{ r }} = 0;
{% endfor %}
    int p = 0;
    for (; p + {{ W }} <= job.depth; p += {{ W }}) {
      const sum{{ W }} v = X_RUN(p);
{% for r in lines %}
      PREFETCH(line{{ r }} + LINES * lda + p);
      s{{ r }} += in_load{{ W }}(line{{ r }} + p) * v;
{% endfor %}
    }
{% for r in lines %}
    sums[i + {{ r }}] = {% for e in range(W) %}s{{ r }}{{ part(W, e) }}{{ ";" if loop.last else " + " }}{% endfor %}

{% endfor %}
    for (; p < job.depth; ++p) {
{% for r in lines %}
      sums[i + {{ r }}] += in_load1(line{{ r }} + p) * X(p);
{% endfor %}
    }
  }
{% else %}
  const int whole = rows / {{ W }};
  for (int i = 0; i < (rows + {{ W - 1 }}) / {{ W }}; ++i) vectors[i] = 0;
  int p = 0;
{% for count in [8, 1] %}
  for (; p + {{ count }} <= job.depth; p += {{ count }}) {
{% for r in range(count) %}
    __global const in_t *line{{ r }} = corner + (p + {{ r }}) * lda;
    const sum1 x{{ r }} = X(p + {{ r }});
{% endfor %}
    for (int i = 0; i < whole; ++i) {
      sum{{ W }} v = vectors[i];
{% for r in range(count) %}
      PREFETCH(line{{ r }} + LINES * lda + i * {{ W }});
      v += in_load{{ W }}(line{{ r }} + i * {{ W }}) * x{{ r }};
{% endfor %}
      vectors[i] = v;
    }
    for (int i = whole * {{ W }}; i < rows; ++i)
      sums[i] += {% for r in range(count) %}in_load1(line{{ r }} + i) * x{{ r }}{{ ";" if loop.last else " + " }}{% endfor %}

  }
{% endfor %}
{% endif %}

  for (int i = 0; i < rows; ++i) {
{% if form.fused %}
    sum1 v0_0 = sums[i];
{{ finish(["job.item", "job.row + i", "0"], [0], [0], 1) -}}
{% else %}
    put1(C_ORIGIN(job) + (job.row + i) * ldc, sums[i], 1, 0, alpha, beta);
{% endif %}
  }
}
