{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set quads = p.cols // 4 %}
{% set sides = [("a", form.a.major == "depth", p.rows, "row", "m", sources[0]), ("b", form.b.major == "depth", p.cols, "col", "n", sources[1])] %}
{% set stored = sides[1:] if form.patches else sides %}
{% set a_deep, b_deep = (sides[0][1], sides[1][1]) %}
{% set masks = form.patches and sources[0] != "image" %}
{# Where B's quads run along K, taking one column at a time keeps only one of them in registers. #}
{% set by_column = b_deep and not p.half %}
{% macro load(x, e, name, i) %}
{% set cursor = "a_cursor" ~ e if x == "a" and form.patches else x ~ "_cursor + " ~ x ~ "_apart" ~ e %}
    const quad_t {{ name }} = {{ x }}_read({{ cursor }}, {{ i }}{{ ", inside" ~ e if x == "a" and masks and not p.half else "" }});
{% endmacro %}
{# A's factor for row r at step q. #}
{% macro factor(r, q) %}{{ "a" ~ r ~ "_" ~ q // 4 ~ ".s" ~ q % 4 if a_deep else "a" ~ r // 4 ~ "_" ~ q ~ ".s" ~ r % 4 }}{% endmacro %}
{# Adds `depth` steps of K to the sums, and moves the cursors on. #}
{% macro steps(depth) %}
{% for i in range(depth // 4) %}
{% for x, deep, count, start, size, source in sides if deep and not (x == "b" and by_column) %}
{% for e in range(count) %}
{{ load(x, e, x ~ e ~ "_" ~ i, i) -}}
{% endfor %}
{% endfor %}
{% for q in range(4 * i, 4 * i + 4) %}
{% for x, deep, count, start, size, source in sides if not deep %}
{% for v in range(count // 4) %}
{{ load(x, 4 * v, x ~ v ~ "_" ~ q, 0) -}}
{% endfor %}
{% if q % 2 == 1 and source == "buffer" %}
{# Mesa merges steps that count in one type into an offset, which costs a second addition for each load. #}
    {{ x }}_cursor = ({{ x }}_cursor_t)((__global const in_t *){{ x }}_cursor + ld{{ x }});
{% else %}
    {{ x }}_cursor += {{ x }}_LINE;
{% endif %}
{% endfor %}
{% for r in range(p.rows) if not by_column %}
{% for v in range(quads) %}
    {{ "half4 " if p.half and q == 0 else "" }}{{ "run" if p.half else "v" }}{{ r }}_{{ v }} {{ "=" if p.half and q == 0 else "+=" }} {{ factor(r, q) }} * {% if b_deep %}(quad_t)({% for e in range(4) %}b{{ 4 * v + e }}_{{ i }}.s{{ q % 4 }}{{ "" if loop.last else ", " }}{% endfor %}){% else %}b{{ v }}_{{ q }}{% endif %};
{% endfor %}
{% endfor %}
{% endfor %}
{% for e in range(p.cols) if by_column %}
{{ load("b", e, "b" ~ e ~ "_" ~ i, i) -}}
{% for q in range(4 * i, 4 * i + 4) %}
   {% for r in range(p.rows) %} v{{ r }}_{{ e // 4 }}.s{{ e % 4 }} += {{ factor(r, q) }} * b{{ e }}_{{ i }}.s{{ q % 4 }};{% endfor %}

{% endfor %}
{% endfor %}
{% endfor %}
{% for r in range(p.rows) if p.half %}
   {% for v in range(quads) %} v{{ r }}_{{ v }} += convert_float4({{ "insides & " ~ 2 ** r ~ " ? run" ~ r ~ "_" ~ v ~ " : (half4)(0)" if masks else "run" ~ r ~ "_" ~ v }});{% endfor %}

{% endfor %}
{% for x, deep, count, start, size, source in sides if deep %}
   {% for e in (range(count) if x == "a" and form.patches else [""]) %} {{ x }}_cursor{{ e }} += {{ depth // 4 }} * {{ x }}_QUAD;{% endfor %}

{% endfor %}
{% endmacro %}

// A quad is four neighbouring elements. A cursor is the place of one, which QUAD moves to the next
// in its line, and LINE to the next line. A matrix has one cursor, from which the rows or columns
// of the block lie a fixed distance apart.
{% if p.half or (input == "f16" and form.fp16) %}
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
{% endif %}
typedef {{ "half4" if p.half else "float4" }} quad_t;
{% if p.half %}
#define unpack as_half4
{% elif input == "bf16" %}
#define unpack(bits) as_float4(convert_uint4(as_ushort4(bits)) << 16)
{% elif input == "f16" and form.fp16 %}
#define unpack(bits) convert_float4(as_half4(bits))
{% elif input == "f16" %}
float4 unpack(const uint2 bits) { return vload_half4(0, (__private const half *)&bits); }
{% endif %}
{% set bytes = 4 if input == "f32" else 2 %}
{% set read_image = "read_imageh" if p.half else "read_imagef" %}
{% if "image" in sources %}
__constant sampler_t zero_border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
{% endif %}
{% for x, deep, count, start, size, source in sides %}
{% set mask, masked = (", mask", " & (mask)") if x == "a" and masks and not p.half else ("", "") %}
{% if source == "image" %}
typedef int2 {{ x }}_cursor_t, {{ x }}_apart_t;
#define {{ x }}_QUAD (int2)({{ "0, w_height" if x == "a" and form.patches else "1, 0" }})
#define {{ x }}_LINE (int2)(0, 1)
#define {{ x }}_seek(e, p) (int2)({{ "(p) / 4, (e)" if deep else "(e) / 4, (p)" }} + ({{ x }}_step ? job.item * {{ size if deep else "k" }} : 0))
#define {{ x }}_read(cursor, i) {{ read_image }}({{ x }}_image, zero_border, (cursor) + (i) * {{ x }}_QUAD)
{% elif source == "view" %}
typedef int {{ x }}_cursor_t, {{ x }}_apart_t;
#define {{ x }}_QUAD 1
#define {{ x }}_LINE (int)(ld{{ x }} / 4)
#define {{ x }}_seek(element) (int)(({{ x }}_at + job.item * {{ x }}_step + (element)) / 4)
{% set pixel = read_image ~ "(" ~ x ~ "_image, (cursor) + (i))" %}
#define {{ x }}_read(cursor, i{{ mask }}) {{ "as_float4(as_uint4(" ~ pixel ~ ") & (mask))" if mask else pixel }}
{% else %}
typedef __global const char *{{ x }}_cursor_t;
typedef index_t {{ x }}_apart_t;
#define {{ x }}_QUAD {{ 4 * bytes }}
#define {{ x }}_LINE (ld{{ x }} * {{ bytes }})
#define {{ x }}_seek(element) ({{ x }}_cursor_t)({{ x }} + ({{ x }}_at + job.item * {{ x }}_step + (element)))
{% if input == "f32" %}
#define {{ x }}_read(cursor, i{{ mask }}) as_float4(((__global const uint4 *)(cursor))[i]{{ masked }})
{% else %}
#define {{ x }}_read(cursor, i{{ mask }}) unpack(((__global const uint2 *)(cursor))[i]{{ masked }})
{% endif %}
{% endif %}
{% endfor %}
{% if form.patches %}

// The corner of the next output pixel. Walking there for each tap takes fewer registers than
// keeping every corner. `image` counts for a 2-D image, and `at` for the others.
typedef struct { uint y, x, at, image; } walk_t;
walk_t next(walk_t from, uint lda WINDOW_ARGUMENTS) {
  const uint wide = w_cols * w_stride_x, high = QUOTIENT(w_pixels, w_cols) * w_stride_y;
  const bool line = from.x + w_stride_x == w_start_x + wide, image = line && from.y + w_stride_y == w_start_y + high;
  walk_t to;
  to.x = line ? w_start_x : from.x + w_stride_x;
  to.y = image ? w_start_y : line ? from.y + w_stride_y : from.y;
  to.at = from.at + (to.x - from.x) * lda + (to.y - from.y) * w_line + (image ? w_image : 0);
  to.image = from.image + image;
  return to;
}
{% endif %}

// Phone compilers prefer unrolled source and `a * b + c`, and some lose speed to
// reqd_work_group_size.
__kernel void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS{% for side in sides if side[5] != "buffer" %}, __read_only {{ "image2d_t" if side[5] == "image" else "image1d_buffer_t" }} {{ side[0] }}_image{% endfor %}) {
  const job_t job = LOCATE(GROUP_ID, {{ p.rows * p.down }}, {{ p.cols * p.across }}, 4);
  const int row = job.row + (int)((uint)get_local_id(0) / {{ p.across }} * {{ p.rows }});
  const int col = job.col + (int)((uint)get_local_id(0) % {{ p.across }} * {{ p.cols }});
  if (row >= m || col >= n) return;

  // Rows and columns past the edge repeat the last, and are never stored.
{% for x, deep, count, start, size, source in stored %}
  {{ x }}_cursor_t {{ x }}_cursor = {{ x }}_seek({{ start ~ ", job.first" if source == "image" else x ~ "_index(" ~ start ~ ", job.first)" }});
{% for e in range(0, count, 1 if deep else 4) %}
  const {{ x }}_apart_t {{ x }}_apart{{ e }} = {% if e == 0 %}0{% else %}min({{ e }}, {{ size }} - 1 - {{ start }}){{ " * " ~ x ~ "_LINE" if deep else " / 4 * " ~ x ~ "_QUAD" }}{% endif %};
{% endfor %}
{% endfor %}
{% for r in range(p.rows) %}
  sum4 {% for v in range(quads) %}v{{ r }}_{{ v }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}

  int done = job.first;
  const int stop = job.first + job.depth;
{% if form.patches %}
  // One tap at a time. A 2-D image reads as zeros in the padding. From anything else the first pixel
  // is read in its place, and masked: after each run in f16, and otherwise as it is loaded.
  while (done < stop && w_height != 0 && w_width != 0) {
    const spot_t this_tap = tap(done, ~0u, lda WINDOW);
    const uint channel = done - QUOTIENT((uint)done, w_channels) * w_channels;
    const int end = min(stop, (int)(done - channel + w_channels));
    const spot_t first = CORNER(row);
    walk_t walk = {first.y, first.x, first.at, QUOTIENT((uint)row, w_pixels)};
{% for e in range(p.rows) %}
{% if e > 0 %}
    walk = next(walk, lda WINDOW);
{% endif %}
    const uint inside{{ e }} = INSIDE(walk, this_tap) && {{ e }} < m - row ? ~0u : 0u;
{% if masks %}
    a_cursor_t a_cursor{{ e }} = a_seek((walk.at + this_tap.at) & inside{{ e }});
{% else %}
    a_cursor_t a_cursor{{ e }} = (int2)((walk.image * w_width + walk.x + this_tap.x) | ~inside{{ e }},
        (job.item * w_channels + channel) / 4 * w_height + ((walk.y + this_tap.y) & inside{{ e }}));
{% endif %}
{% endfor %}
{% if masks and p.half %}
    const uint insides = {% for e in range(p.rows) %}(inside{{ e }} & {{ 2 ** e }}){{ ";" if loop.last else " | " }}{% endfor %}

{% endif %}
{% else %}
  {
    const int end = stop & ~3;
{% endif %}
{% for depth in ([p.k, 4] if p.k > 4 else [4]) %}
#pragma unroll 1
    for (; {{ "end - done >= " ~ depth if depth > 4 else "done < end" }}; done += {{ depth }}) {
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
    done = (uint)(stop - 1) / depth * depth;
  }
{% endif %}
{% if p.half or not form.patches %}

  // What is left of K goes one step at a time.
#pragma unroll 1
  for (; done < stop; ++done) {
{% for v in range(quads) %}
    const sum4 y{{ v }} = (sum4)({% for e in range(4) %}in_load1(b + (b_at + job.item * b_step + b_index(min(col + {{ 4 * v + e }}, n - 1), done))){{ "" if loop.last else ", " }}{% endfor %});
{% endfor %}
{% if form.patches %}
    __global const in_t *images = IMAGES(job);
    const spot_t this_tap = tap(done, ~0u, lda WINDOW);
{% endif %}
{% for r in range(p.rows) %}
{% if form.patches %}
    const spot_t corner{{ r }} = CORNER(row + {{ r }});
{% endif %}
    const sum1 x{{ r }} = {{ "PIXEL(in_load, 1, corner" ~ r ~ ", this_tap)" if form.patches else "in_load1(a + (a_at + job.item * a_step + a_index(min(row + " ~ r ~ ", m - 1), done)))" }};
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
