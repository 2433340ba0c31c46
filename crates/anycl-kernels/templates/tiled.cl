{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set down = p.m // p.rows %}
{% set across = p.n // p.cols %}
{% set sides = [("a", a, a_pitch, a_width, p.rows, down, "m", "job.row"), ("b", b, b_pitch, b_width, p.cols, across, "n", "job.col")] %}
{% set stored = sides[:1] if form.gathered else (sides[1:] if form.patches else sides) %}
{# The offsets, from a work-item's first vector, of the others that it copies. #}
{% macro each(s) %}
{% set lines = range(0, s.lines, s.down) %}
{% set places = range(0, s.length, s.across * s.vector) %}
{% for e in (lines if s.depth_major else places) %}
{% for q in (places if s.depth_major else lines) %}
{{ caller(e, q, loop.first) }}{% endfor %}
{% endfor %}
{% endmacro %}

#define DEPTH {{ p.k }}

// Moves the copied tiles from registers to local memory, where both lie along M or N.
#define STASH(half) \
{% for x, s, pitch, w, count, threads, size, origin in sides %}
  if ({{ x }}_copies) { \
{% call(e, q, first) each(s) %}
{% if s.depth_major %}
{% for i in range(s.vector) %}
    {{ x }}_to[(half) * {{ p.k * pitch }} + {{ (q + i) * pitch + e }}] = {{ x }}_next{{ e }}_{{ q }}{{ part(s.vector, i) }}; \
{% endfor %}
{% else %}
    *(__local sum{{ s.vector }} *)({{ x }}_to + (half) * {{ p.k * pitch }} + {{ q * pitch + e }}) = {{ x }}_next{{ e }}_{{ q }}; \
{% endif %}
{% endcall %}
  } \
{% endfor %}
  barrier(CLK_LOCAL_MEM_FENCE);

// Reads step p of the current tiles into one of two sets of registers.
#define FETCH(set, p) \
{% for x, s, pitch, w, count, threads, size, origin in sides %}
{% for v in range(count // w) %}
  {{ x }}##set##_{{ v }} = *(__local const sum{{ w }} *)({{ x }}_from + current * {{ p.k * pitch }} + (p) * {{ pitch }} + {{ v * threads * w }}); \
{% endfor %}
{% endfor %}

{% if form.gathered %}
// Reads the tile of B at depth p into registers.
#define GATHER(p) { \
{% for q in range(0, b.lines, b.down) %}
  const spot_t tap{{ q }} = TAP((p) + b_depth + {{ q }}); \
{% for e in range(0, b.length, b.across) %}
  b_next{{ e }}_{{ q }} = PIXEL(corner{{ e }}, tap{{ q }}); \
{% endfor %}
{% endfor %}
}

{% elif form.patches %}
// Reads the tile of A at depth p into registers.
#define GATHER(p) { \
{% for q in range(0, a.length, a.across * a.vector) %}
  const spot_t tap{{ q }} = TAP((p) + a_depth + {{ q }}); \
{% for e in range(0, a.lines, a.down) %}
  a_next{{ e }}_{{ q }} = PIXEL(in_loada, {{ a.vector }}, corner{{ e }}, tap{{ q }}); \
{% endfor %}
{% endfor %}
}

{% endif %}
#define MULTIPLY(set) \
{% for r, j in products %}
  c{{ r }}_{{ j }} += a##set##_{{ r // a_width }}{{ part(a_width, r % a_width) }} * b##set##_{{ j // b_width }}{{ part(b_width, j % b_width) }}; \
{% endfor %}

__kernel __attribute__((reqd_work_group_size({{ items }}, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
  __local sum{{ p.width }} a_tiles[{{ 2 * p.k * a_pitch // p.width }}], b_tiles[{{ 2 * p.k * b_pitch // p.width }}];
  const job_t job = LOCATE(GROUP_ID, {{ p.m }}, {{ p.n }}, 8);
  const int id = get_local_id(0);
  // Neighbours pair up along M, so that reads of both tiles are shared.
{% set pair = [down, 2] | min %}
  const int a_place = (id / {{ pair * across }} * {{ pair }} + id % {{ pair }}) * {{ a_width }};
  const int b_place = id / {{ pair }} % {{ across }} * {{ b_width }};

  // The ragged end of K is summed first, so that the loop needs no guards. Rows and columns past
  // the edge repeat the last, and are never stored.
  int tiles = (job.depth - 1) / DEPTH;
  const int last = tiles * DEPTH;
{% for x, s, pitch, w, count, threads, size, origin in sides %}
{% set place = "id % " ~ s.across ~ " * " ~ s.vector %}
{% set line = "id / " ~ s.across ~ " % " ~ s.down %}

  const bool {{ x }}_copies = {{ "id < " ~ s.across * s.down if s.idle else "true" }};
  const int {{ x }}_edge = {{ line if s.depth_major else place }}, {{ x }}_depth = {{ place if s.depth_major else line }};
  const int {{ x }}_limit = {{ "(" ~ size ~ " - 1) / " ~ s.vector ~ " * " ~ s.vector if not s.depth_major else size ~ " - 1" }};
  __local sum1 *{{ x }}_to = (__local sum1 *){{ x }}_tiles + {{ x }}_depth * {{ pitch }} + {{ x }}_edge;
  __local const sum1 *{{ x }}_from = (__local const sum1 *){{ x }}_tiles + {{ x }}_place;
  sum{{ w }} {% for v in range(count // w) %}{{ x }}0_{{ v }}, {{ x }}1_{{ v }}{{ ";" if loop.last else ", " }}{% endfor %}

{% if (form.gathered if x == "b" else form.patches) %}
  __global const in_t *images = IMAGES(job);
{% call(e, q, first) each(s) %}
{% if first %}
  const spot_t corner{{ e }} = CORNER({{ origin }} + {{ x }}_edge + {{ e }});
{% endif %}
  sum{{ s.vector }} {{ x }}_next{{ e }}_{{ q }};
{% endcall %}
  GATHER(last)
{% else %}
{% call(e, q, first) each(s) %}
{% if first %}
  __global const in_t *{{ x }}_line{{ e }} = {{ x | upper }}_ORIGIN(job) + {{ x }}_index(min({{ origin }} + {{ x }}_edge + {{ e }}, {{ x }}_limit), {{ x }}_depth);
{% endif %}
  sum{{ s.vector }} {{ x }}_next{{ e }}_{{ q }} = 0;
{% if s.depth_major %}
{% for i in range(s.vector) %}
  if (last + {{ x }}_depth + {{ q + i }} < job.depth) {{ x }}_next{{ e }}_{{ q }}{{ part(s.vector, i) }} = in_load1({{ x }}_line{{ e }} + last + {{ q + i }});
{% endfor %}
{% else %}
  if (last + {{ x }}_depth + {{ q }} < job.depth) {{ x }}_next{{ e }}_{{ q }} = in_loada{{ s.vector }}({{ x }}_line{{ e }} + {{ x }}_index(0, last + {{ q }}));
{% endif %}
{% endcall %}
{% endif %}
{% endfor %}

{% for r in range(p.rows) %}
  sum1 {% for j in range(p.cols) %}c{{ r }}_{{ j }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
  int current = 0;
  STASH(0)
  FETCH(0, 0)
  do {
    if (tiles > 0) {
{% for x, s, pitch, w, count, threads, size, origin in stored %}
{% call(e, q, first) each(s) %}
      {{ x }}_next{{ e }}_{{ q }} = in_loada{{ s.vector }}({{ x }}_line{{ e }} + {{ x }}_index(0, {{ q }}));
{% endcall %}
{% endfor %}
{% if form.gathered or form.patches %}
      GATHER(last - tiles * DEPTH)
{% endif %}
    }
{% for x, s, pitch, w, count, threads, size, origin in stored %}
{% call(e, q, first) each(s) %}
{% if first %}
    {{ x }}_line{{ e }} += {{ x }}_index(0, DEPTH);
{% endif %}
{% endcall %}
{% endfor %}
{% for q in range(p.k - 1) %}
    FETCH({{ (q + 1) % 2 }}, {{ q + 1 }}) MULTIPLY({{ q % 2 }})
{% endfor %}
    current ^= 1;
    STASH(current)
    FETCH(0, 0) MULTIPLY(1)
  } while (--tiles >= 0);

{% if form.fused %}
  // Row by row: given all at once, NVIDIA's assembler puts the sums in registers whose banks clash.
{% for r in range(p.rows) %}
  {
{% for j in range(0, p.cols, b_width) %}
  sum{{ b_width }} v0_{{ j // b_width }} = (sum{{ b_width }})({% for e in range(b_width) %}c{{ r }}_{{ j + e }}{{ "" if loop.last else ", " }}{% endfor %});
{% endfor %}
{{ finish(["job.item", "job.row + a_place + " ~ offsets[r], "job.col + b_place"], [0], range(0, p.n, across * b_width), b_width) }}  }
{% endfor %}
{% else %}
  const int row = job.row + a_place, col = job.col + b_place, aligned = C_ALIGNED({{ b_width }});
  __global out_t *to = C_ORIGIN(job) + row * ldc + col;
{% for r in range(p.rows) %}
{% set i = offsets[r] %}
  if (row + {{ i }} < m) {
{% for j in range(0, p.cols, b_width) %}
    put{{ b_width }}(to + {{ i }} * ldc + {{ j * across }}, (sum{{ b_width }})({% for e in range(b_width) %}c{{ r }}_{{ j + e }}{{ "" if loop.last else ", " }}{% endfor %}), n - col - {{ j * across }}, aligned, alpha, beta);
{% endfor %}
  }
{% endfor %}
{% endif %}
}
