{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set quads = p.cols // 4 %}
{% set sides = [("a", form.a.major == "depth", p.rows, "row", "m", reads_images[0]), ("b", form.b.major == "depth", p.cols, "col", "n", reads_images[1])] %}
{% set stored = sides[1:] if form.patches else sides %}
{% set a_deep, b_deep = (sides[0][1], sides[1][1]) %}
{# Adds `depth` steps of K to the sums, and moves the cursors on. #}
{% macro steps(depth) %}
{% for i in range(depth // 4) %}
{% for x, deep, count, start, size, image in sides if deep %}
{% for e in range(count) %}
    const quad_t {{ x }}{{ e }}_{{ i }} = {{ "MASKED" if x == "a" and form.patches else "" }}({{ x }}_read({{ x }}_cursor{{ e }} + {{ i }}){{ ", inside" ~ e if x == "a" and form.patches else "" }});
{% endfor %}
{% endfor %}
{% for q in range(4 * i, 4 * i + 4) %}
{% for x, deep, count, start, size, image in sides if not deep %}
{% for v in range(count // 4) %}
    const quad_t {{ x }}{{ v }}_{{ q }} = {{ x }}_read({{ x }}_cursor{{ 4 * v }});
    {{ x }}_cursor{{ 4 * v }} += {{ x }}_quads;
{% endfor %}
{% endfor %}
{% for r in range(p.rows) %}
{% set factor = "a" ~ r ~ "_" ~ i ~ ".s" ~ q % 4 if a_deep else "a" ~ r // 4 ~ "_" ~ q ~ ".s" ~ r % 4 %}
{% for v in range(quads) %}
    {{ "half4 " if p.half and q == 0 else "" }}{{ "run" if p.half else "v" }}{{ r }}_{{ v }} {{ "=" if p.half and q == 0 else "+=" }} {{ factor }} * {% if b_deep %}(quad_t)({% for e in range(4) %}b{{ 4 * v + e }}_{{ i }}.s{{ q % 4 }}{{ "" if loop.last else ", " }}{% endfor %}){% else %}b{{ v }}_{{ q }}{% endif %};
{% endfor %}
{% endfor %}
{% endfor %}
{% endfor %}
{% for r in range(p.rows) if p.half %}
   {% for v in range(quads) %} v{{ r }}_{{ v }} += convert_float4(run{{ r }}_{{ v }});{% endfor %}

{% endfor %}
{% for x, deep, count, start, size, image in sides if deep %}
   {% for e in range(count) %} {{ x }}_cursor{{ e }} += {{ depth // 4 }};{% endfor %}

{% endfor %}
{% endmacro %}

// A quad is four neighbouring elements. A cursor counts quads, in a buffer or in an image of it.
{% if p.half %}
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 quad_t;
#define MASKED(quad, mask) as_half4(as_uint2(quad) & (mask))
{% else %}
typedef float4 quad_t;
#define MASKED(quad, mask) as_float4(as_uint4(quad) & (mask))
{% endif %}
{% for x, deep, count, start, size, image in sides %}
{% if image %}
typedef int {{ x }}_cursor_t;
#define {{ x }}_seek(element) (int)(({{ x }}_at + job.item * {{ x }}_step + (element)) / 4)
#define {{ x }}_read(cursor) read_image{{ "h" if p.half else "f" }}({{ x }}_image, cursor)
{% else %}
typedef __global const {{ "float4" if input == "f32" else "ushort4" }} *{{ x }}_cursor_t;
#define {{ x }}_seek(element) ({{ x }}_cursor_t)({{ x }} + ({{ x }}_at + job.item * {{ x }}_step + (element)))
#define {{ x }}_read(cursor) {{ "as_half4(*(cursor))" if p.half else "in_loada4((__global const in_t *)(cursor))" }}
{% endif %}
{% endfor %}

// Phone compilers prefer unrolled source and `a * b + c`, and some lose speed to
// reqd_work_group_size.
__kernel void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS{% for side in sides if side[5] %}, __read_only image1d_buffer_t {{ side[0] }}_image{% endfor %}) {
  const job_t job = LOCATE(GROUP_ID, {{ p.rows * p.down }}, {{ p.cols * p.across }}, 4);
  const int row = job.row + (int)get_local_id(0) / {{ p.across }} * {{ p.rows }};
  const int col = job.col + (int)get_local_id(0) % {{ p.across }} * {{ p.cols }};
  if (row >= m || col >= n) return;

  // Rows and columns past the edge repeat the last, and are never stored.
{% for x, deep, count, start, size, image in stored %}
{% for e in range(0, count, 1 if deep else 4) %}
  {{ x }}_cursor_t {{ x }}_cursor{{ e }} = {{ x }}_seek({{ x }}_index(min({{ start }} + {{ e }}, ({{ size }} - 1){{ "" if deep else " & ~3" }}), job.first));
{% endfor %}
{% if not deep %}
  const {{ "int" if image else "index_t" }} {{ x }}_quads = ld{{ x }} / 4;
{% endif %}
{% endfor %}
{% for r in range(p.rows) %}
  sum4 {% for v in range(quads) %}v{{ r }}_{{ v }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}

  int done = 0;
{% if form.patches %}
{% for e in range(p.rows) %}
  const spot_t corner{{ e }} = CORNER(row + {{ e }});
{% endfor %}
  // One tap at a time. A pixel of the padding is read from the first pixel, and masked.
  while (done < job.depth && w_height != 0 && w_width != 0) {
    const spot_t this_tap = TAP(done);
    const uint at = job.first + done;
    const int end = min(job.depth, done + (int)((QUOTIENT(at, w_channels) + 1) * w_channels - at));
{% for e in range(p.rows) %}
    const uint inside{{ e }} = INSIDE(corner{{ e }}, this_tap) ? ~0u : 0u;
    a_cursor_t a_cursor{{ e }} = a_seek((corner{{ e }}.at + this_tap.at) & inside{{ e }});
{% endfor %}
{% else %}
  {
    const int end = job.depth & ~3;
{% endif %}
{% for depth in ([p.k, 4] if p.k > 4 else [4]) %}
#pragma unroll 1
    for (; done + {{ depth }} <= end; done += {{ depth }}) {
{{ steps(depth) }}    }
{% endfor %}
  }
{% if p.half %}

  // A run may have overflowed where the whole sum does not. The block is then summed again in f32.
  int4 lost = 0;
{% for v in range(quads) %}
  lost |= ~isfinite({% for r in range(p.rows) %}v{{ r }}_{{ v }}{{ "" if loop.last else " + " }}{% endfor %}) & ((int4)(0, 1, 2, 3) < n - col - {{ 4 * v }});
{% endfor %}
  if (any(lost)) {
    {{ grid("v", range(p.rows), range(quads)) | join(" = ") }} = 0;
    done = 0;
  }
{% endif %}
{% if p.half or not form.patches %}

  // What is left of K goes one step at a time.
#pragma unroll 1
  for (; done < job.depth; ++done) {
{% for v in range(quads) %}
    const sum4 y{{ v }} = (sum4)({% for e in range(4) %}in_load1(B_ORIGIN(job) + b_index(min(col + {{ 4 * v + e }}, n - 1), done)){{ "" if loop.last else ", " }}{% endfor %});
{% endfor %}
{% if form.patches %}
    __global const in_t *images = IMAGES(job);
    const spot_t this_tap = TAP(done);
{% endif %}
{% for r in range(p.rows) %}
    const sum1 x{{ r }} = {{ "PIXEL(in_load, 1, corner" ~ r ~ ", this_tap)" if form.patches else "in_load1(A_ORIGIN(job) + a_index(min(row + " ~ r ~ ", m - 1), done))" }};
   {% for v in range(quads) %} v{{ r }}_{{ v }} += x{{ r }} * y{{ v }};{% endfor %}

{% endfor %}
  }
{% endif %}

{% if form.fused %}
{{ finish(["job.item", "row", "col"], range(p.rows), range(0, p.cols, 4), 4) -}}
{% else %}
  __global out_t *to = C_ORIGIN(job) + row * ldc + col;
{% for r in range(p.rows) %}
{% for v in range(quads) %}
  if (row + {{ r }} < m) put4(to + {{ r }} * ldc + {{ 4 * v }}, v{{ r }}_{{ v }}, n - col - {{ 4 * v }}, C_ALIGNED(4), alpha, beta);
{% endfor %}
{% endfor %}
{% endif %}
}
