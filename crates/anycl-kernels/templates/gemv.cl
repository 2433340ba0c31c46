{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set W = p.width %}
{% set items = p.across * p.down %}
{% set along = form.a.major == "depth" %}
{% set load = ("in_loada" if form.a.aligned else "in_load") ~ W %}

// LANES work-items share the sums of ROWS rows, each taking runs of RUN along K.
#define LANES {{ lanes }}
#define ROWS {{ rows }}
#define RUN {{ W // rows }}
{% if not along %}
#define X(p) in_load1(x + b_index(0, p))
{% elif form.b.major == "depth" %}
#define X(p) in_load{{ "a" if form.b.aligned else "" }}{{ W }}(x + (p))
{% else %}
#define X(p) (sum{{ W }})({% for e in range(W) %}in_load1(x + b_index(0, (p) + {{ e }})){{ "" if loop.last else ", " }}{% endfor %})
{% endif %}

__kernel __attribute__((reqd_work_group_size({{ items }}, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
{% if lanes > 1 %}
  __local sum{{ rows }} shares[{{ items }}];
{% endif %}
  const job_t job = LOCATE(GROUP_ID, {{ items // lanes }} * ROWS, 1, 1);
  const int id = get_local_id(0);
  const int lane = id {{ "%" if along else "/" }} {{ p.across }};
  const int row = job.row + id {{ "/" if along else "%" }} {{ p.across }} * ROWS;
  __global const in_t *line = A_ORIGIN(job) + a_index(row, 0), *x = B_ORIGIN(job);

  sum{{ W }} {% for u in range(p.unroll) %}s{{ u }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

  int p = lane * RUN;
  if (row + ROWS <= m) {
    for (; p + {{ p.unroll - 1 }} * LANES * RUN + RUN <= job.depth; p += {{ p.unroll }} * LANES * RUN) {
{% for u in range(p.unroll) %}
      s{{ u }} += {{ load }}(line + a_index(0, p + {{ u }} * LANES * RUN)) * X(p + {{ u }} * LANES * RUN);
{% endfor %}
    }
    for (; p + RUN <= job.depth; p += LANES * RUN) s0 += {{ load }}(line + a_index(0, p)) * X(p);
  }
{% for u in range(1, p.unroll) %}
  s0 += s{{ u }};
{% endfor %}
{% if along %}
  sum1 total = {% for e in range(W) %}s0{{ part(W, e) }}{{ ";" if loop.last else " + " }}{% endfor %}

  if (row < m)
    for (; p < job.depth; ++p) total += in_load1(line + p) * in_load1(x + b_index(0, p));
{% else %}
  sum{{ W }} total = s0;
  if (row < m)
    for (; p < job.depth; p += LANES)
      total += (sum{{ W }})({% for e in range(W) %}in_load1(line + a_index(min({{ e }}, m - 1 - row), p)){{ "" if loop.last else ", " }}{% endfor %}) * X(p);
{% endif %}
{% if lanes > 1 %}

  shares[id] = total;
  for (int gap = LANES / 2; gap > 0; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < gap) shares[id] += shares[id + gap * {{ 1 if along else p.across }}];
  }
  total = shares[id];
{% endif %}

  if (lane == 0) {
{% for e in range(rows) %}
{% if form.fused %}
    sum1 v{{ e }}_0 = total{{ part(rows, e) }};
{% else %}
    put1(C_ORIGIN(job) + (row + {{ e }}) * ldc, total{{ part(rows, e) }}, m - row - {{ e }}, 0, alpha, beta);
{% endif %}
{% endfor %}
{% if form.fused %}
{{ finish(["job.item", "row", "0"], range(rows), [0], 1) -}}
{% endif %}
  }
}
