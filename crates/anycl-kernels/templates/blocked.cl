{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set W = p.width %}
{% set sides = [("a", form.a, p.rows, a_width, "row", "m"), ("b", form.b, p.cols, b_width, "col", "n")] %}
{% set stored = sides[:1] if form.gathered else (sides[1:] if form.patches else sides) %}
{% macro advance(depth) %}{% for side in stored %}{{ "" if loop.first else ", " }}{{ side[0] }}_line += {{ side[0] }}_index(0, {{ depth }}){% endfor %}{% endmacro %}
{# Vector v of a gathered B at one tap. #}
{% macro pixels(v, tap) %}(sum{{ b_width }})({% for e in range(b_width) %}PIXEL(corner{{ v * b_width + e }}, {{ tap }}){{ "" if loop.last else ", " }}{% endfor %}){% endmacro %}
{# Operand x at row or column e and step q, among the vectors that one round has loaded. #}
{% macro at(x, access, w, e, q) %}
{% if access.major == "depth" %}{{ x }}{{ e }}{{ part(W, q) }}{% else %}{{ x }}{{ q }}_{{ e // w }}{{ part(w, e % w) }}{% endif %}
{% endmacro %}

// Phone compilers prefer unrolled source and `a * b + c`, and some lose speed to
// reqd_work_group_size.
__kernel void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
  const job_t job = LOCATE(GROUP_ID, {{ p.rows * p.down }}, {{ p.cols * p.across }}, 4);
  const int row = job.row + (int)get_local_id(0) / {{ p.across }} * {{ p.rows }};
  const int col = job.col + (int)get_local_id(0) % {{ p.across }} * {{ p.cols }};
  if (row >= m || col >= n) return;

  // Rows and columns past the edge repeat the last, and are never stored.
{% for x, access, count, w, start, size in stored %}
  __global const in_t *{{ x }}_line = {{ x | upper }}_ORIGIN(job) + {{ x }}_index({{ start }}, 0);
{% for e in range(count) %}
#define {{ x }}_at{{ e }} ({{ x }}_line + {{ x }}_index(min({{ e }}, {{ size }} - 1 - {{ start }}), 0))
{% endfor %}
{% endfor %}
{% if form.gathered %}
  __global const in_t *images = IMAGES(job);
{% for e in range(p.cols) %}
  const spot_t corner{{ e }} = CORNER(col + {{ e }});
{% endfor %}
{% elif form.patches %}
  __global const in_t *images = IMAGES(job);
{% for e in range(p.rows) %}
  const spot_t corner{{ e }} = CORNER(row + {{ e }});
{% endfor %}
{% endif %}
{% for r in range(p.rows) %}
  sum{{ b_width }} {% for v in range(p.cols // b_width) %}c{{ r }}_{{ v }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}

  int left = job.depth;
  if ({{ "w_channels % " ~ W ~ " == 0" if form.patches else "true" }}{% for x, access, count, w, start, size in stored if access.major == "edge" %} && {{ start }} + {{ count }} <= {{ size }}{% endfor %}) {
    for (; left >= {{ W }}; left -= {{ W }}, {{ advance(W) }}) {
{% if form.patches %}
      const spot_t this_tap = TAP(job.depth - left);
{% for e in range(p.rows) %}
      const sum{{ W }} a{{ e }} = PIXEL(in_load, {{ W }}, corner{{ e }}, this_tap);
{% endfor %}
{% endif %}
{% for q in range(W) if form.gathered %}
      const spot_t tap{{ q }} = TAP(job.depth - left + {{ q }});
{% for v in range(p.cols // b_width) %}
      const sum{{ b_width }} b{{ q }}_{{ v }} = {{ pixels(v, "tap" ~ q) }};
{% endfor %}
{% endfor %}
{% for x, access, count, w, start, size in stored %}
{% if access.major == "depth" %}
{% for e in range(count) %}
      const sum{{ W }} {{ x }}{{ e }} = in_load{{ W }}({{ x }}_at{{ e }});
{% endfor %}
{% else %}
{% for q in range(W) %}
{% for v in range(count // w) %}
      const sum{{ w }} {{ x }}{{ q }}_{{ v }} = in_load{{ w }}({{ x }}_line + {{ x }}_index({{ v * w }}, {{ q }}));
{% endfor %}
{% endfor %}
{% endif %}
{% endfor %}
{% for q in range(W) %}
{% for r in range(p.rows) %}
{% for v in range(p.cols // b_width) %}
      c{{ r }}_{{ v }} += {{ at("a", form.a, a_width, r, q) }} * {% if form.b.major == "edge" %}b{{ q }}_{{ v }}{% else %}(sum{{ b_width }})({% for e in range(b_width) %}{{ at("b", form.b, b_width, v * b_width + e, q) }}{{ "" if loop.last else ", " }}{% endfor %}){% endif %};
{% endfor %}
{% endfor %}
{% endfor %}
    }
  }
  // The end of K, and all of it where a vector would cross the edge.
  for (; left > 0; --left, {{ advance(1) }}) {
{% if form.gathered or form.patches %}
    const spot_t this_tap = TAP(job.depth - left);
{% endif %}
{% for v in range(p.cols // b_width) %}
{% if form.gathered %}
    const sum{{ b_width }} y{{ v }} = {{ pixels(v, "this_tap") }};
{% else %}
    const sum{{ b_width }} y{{ v }} = (sum{{ b_width }})({% for e in range(b_width) %}in_load1(b_at{{ v * b_width + e }}){{ "" if loop.last else ", " }}{% endfor %});
{% endif %}
{% endfor %}
{% for r in range(p.rows) %}
    const sum1 x{{ r }} = {{ "PIXEL(in_load, 1, corner" ~ r ~ ", this_tap)" if form.patches else "in_load1(a_at" ~ r ~ ")" }};
   {% for v in range(p.cols // b_width) %} c{{ r }}_{{ v }} += x{{ r }} * y{{ v }};{% endfor %}

{% endfor %}
  }

{% if form.fused %}
{% for r in range(p.rows) %}
  sum{{ b_width }} {% for v in range(p.cols // b_width) %}v{{ r }}_{{ v }} = c{{ r }}_{{ v }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{{ finish(["job.item", "row", "col"], range(p.rows), range(0, p.cols, b_width), b_width) -}}
{% else %}
  __global out_t *to = C_ORIGIN(job) + row * ldc + col;
  const int aligned = C_ALIGNED({{ b_width }});
{% for r in range(p.rows) %}
{% for v in range(p.cols // b_width) %}
  if (row + {{ r }} < m) put{{ b_width }}(to + {{ r }} * ldc + {{ v * b_width }}, c{{ r }}_{{ v }}, n - col - {{ v * b_width }}, aligned, alpha, beta);
{% endfor %}
{% endfor %}
{% endif %}
}
