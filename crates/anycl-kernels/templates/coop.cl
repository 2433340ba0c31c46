{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set height, width, step = unit.shape %}
{% set rows, cols = (p.m // p.down // height, p.n // p.across // width) %}
{% set sides = [("a", a, "m", "job.row"), ("b", b, "n", "job.col")] %}

#define DEPTH {{ p.k }}
// The place in a tile of an operand's element at row or column e and depth p.
{% for x, t, size, origin in sides %}
{% if t.pack %}
#define {{ x }}_slot(e, p) ((uint)(p) / {{ t.pack }} * {{ t.pitch }} + (e) * {{ t.pack }} + (uint)(p) % {{ t.pack }})
{% else %}
#define {{ x }}_slot(e, p) ((e) * {{ t.pitch }} + (p))
{% endif %}
{% endfor %}

{% include "matrix_units.cl" %}
{% for x, t, size, origin in sides %}
{% set X = x | upper %}
{% set patches = x == "a" and form.patches %}
{% set is_busy = "id < " ~ t.pieces if t.pieces < items else "true" %}

// Copies the tile at depth `start` element by element. What lies past an edge becomes 0.
#define COPY_{{ X }}(buffer, start) \
  for (uint i = id; i < {{ t.extent * p.k }}; i += {{ items }}) { \
    const int e = {{ "i / DEPTH" if t.depth_major else "i % " ~ t.extent }}, p = {{ "i % DEPTH" if t.depth_major else "i / " ~ t.extent }}; \
{% if patches %}
    const spot_t its_corner = CORNER(job.row + e), its_tap = TAP((start) + p); \
    const ushort bits = INSIDE(its_corner, its_tap) ? a_from[its_corner.at + its_tap.at] : 0; \
{% else %}
    const ushort bits = {{ origin }} + e < {{ size }} && (start) + p < job.depth ? {{ x }}_from[{{ x }}_index({{ origin }} + e, (start) + p)] : 0; \
{% endif %}
    {{ x }}_tiles[(buffer) * {{ t.size }} + {{ x }}_slot(e, p)] = bits; \
  }
{% if t.aligned %}
// Reads the whole tile at depth `start` into registers.
#define LOAD_{{ X }}(start) \
  if ({{ is_busy }}) { \
{% if patches %}
    const spot_t its_tap = TAP((start) + a_depth); \
{% endif %}
{% for e, q in t.offsets %}
{% for line in range(1 if t.depth_major else 2) %}
{% if patches %}
    a_next{{ e }}_0 = INSIDE(corner{{ e }}, its_tap) ? *(__global const uint4 *)(a_from + (corner{{ e }}.at + its_tap.at)) : (uint4)(0); \
{% else %}
    {{ x }}_next{{ e }}_{{ q + line }} = *(__global const uint4 *)({{ x }}_line{{ e }} + {{ x }}_index(0, (start) + {{ q + line }})); \
{% endif %}
{% endfor %}
{% endfor %}
  }
// Moves it on to local memory.
#define STASH_{{ X }}(buffer, start) \
  if ({{ is_busy }}) { \
    __local ushort *to = {{ x }}_tiles + (buffer) * {{ t.size }} + {{ x }}_slot({{ x }}_edge, {{ x }}_depth); \
{% for e, q in t.offsets %}
{% set v, w = (x ~ "_next" ~ e ~ "_" ~ q, x ~ "_next" ~ e ~ "_" ~ (q + 1)) %}
{% if t.depth_major and not t.pack %}
    *(__local uint4 *)(to + {{ x }}_slot({{ e }}, {{ q }})) = {{ v }}; \
{% elif t.depth_major %}
{% for i in range(0, 8, t.pack) %}
    *(__local {{ "uint" if t.pack == 2 else "ushort" }} *)(to + {{ x }}_slot({{ e }}, {{ q + i }})) = {{ v }}.s{{ i // 2 }}{{ " >> 16" if i % 2 else "" }}; \
{% endfor %}
{% elif t.pack == 1 %}
    *(__local uint4 *)(to + {{ x }}_slot({{ e }}, {{ q }})) = {{ v }}; \
    *(__local uint4 *)(to + {{ x }}_slot({{ e }}, {{ q + 1 }})) = {{ w }}; \
{% else %}
{% for i in range(4) %}
    *(__local uint *)(to + {{ x }}_slot({{ e + 2 * i }}, {{ q }})) = ({{ v }}.s{{ i }} & 0xffffu) | {{ w }}.s{{ i }} << 16; \
    *(__local uint *)(to + {{ x }}_slot({{ e + 2 * i + 1 }}, {{ q }})) = {{ v }}.s{{ i }} >> 16 | ({{ w }}.s{{ i }} & 0xffff0000u); \
{% endfor %}
{% endif %}
{% endfor %}
  }
{% else %}
#define LOAD_{{ X }}(start)
#define STASH_{{ X }} COPY_{{ X }}
{% endif %}
{% endfor %}

__kernel __attribute__((reqd_work_group_size({{ items }}, 1, 1))) SUB_GROUP_SIZE
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
  __local uint4 memory[{{ (a.size + b.size) // 4 }}];
  __local ushort *a_tiles = (__local ushort *)memory, *b_tiles = a_tiles + {{ 2 * a.size }};
{% if p.emulate %}
  __local ushort exchange[{{ 1024 * p.down * p.across }}];
{% endif %}
  const job_t job = LOCATE(GROUP_ID, {{ p.m }}, {{ p.n }}, 8);
  const uint id = get_local_id(0), lane = LANE;
  const int top = SUB_GROUP / {{ p.across }} * {{ rows * height }}, left = SUB_GROUP % {{ p.across }} * {{ cols * width }};
{% for x, t, size, origin in sides %}
{% set patches = x == "a" and form.patches %}

  __global const ushort *{{ x }}_from = (__global const ushort *){{ "IMAGES" if patches else (x | upper) ~ "_ORIGIN" }}(job);
{% if t.aligned %}
  // Rows and columns past the edge repeat the last, and are never stored.
  const int {{ x }}_edge = id {{ "/" if t.along_depth else "%" }} {{ t.run }} * {{ t.piece[0] }}, {{ x }}_depth = id {{ "%" if t.along_depth else "/" }} {{ t.run }} * {{ t.piece[1] }};
{% for e, q in t.offsets %}
{% if patches %}
  const spot_t corner{{ e }} = CORNER(job.row + a_edge + {{ e }});
{% elif q == 0 %}
  __global const ushort *{{ x }}_line{{ e }} = {{ x }}_from + {{ x }}_index(min({{ origin }} + {{ x }}_edge + {{ e }}, ({{ size }} - 1) / {{ t.piece[0] }} * {{ t.piece[0] }}), {{ x }}_depth);
{% endif %}
  uint4 {% for line in range(1 if t.depth_major else 2) %}{{ x }}_next{{ e }}_{{ q + line }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{% endif %}
{% endfor %}

{% for i in range(rows) %}
  c_fragment {% for j in range(cols) %}c{{ i }}_{{ j }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
  // The ragged end of K is summed first, so that the loop needs no guards.
  const int last = (job.depth - 1) / DEPTH * DEPTH;
{% for x, t, size, origin in sides %}
{% set X = x | upper %}
{% if not t.aligned %}
  COPY_{{ X }}(0, last)
{% elif x == "a" and form.patches %}
  LOAD_A(last) STASH_A(0, last)
{% else %}
  if (job.depth % DEPTH == 0) { LOAD_{{ X }}(last) STASH_{{ X }}(0, last) } else { COPY_{{ X }}(0, last) }
{% endif %}
{% endfor %}
  int current = 0, next = 0;
  do {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (next < last) { LOAD_A(next) LOAD_B(next) }
    __local const ushort *a_tile = a_tiles + current * {{ a.size }}, *b_tile = b_tiles + current * {{ b.size }};
{% for q in range(0, p.k, step) %}
    {
{% for i in range(rows) %}
      const a_fragment a{{ i }} = A_FRAGMENT(top + {{ i * height }}, {{ q }});
{% endfor %}
{% for j in range(cols) %}
      const b_fragment b{{ j }} = B_FRAGMENT(left + {{ j * width }}, {{ q }});
     {% for i in range(rows) %} MMA(c{{ i }}_{{ j }}, a{{ i }}, b{{ j }}){% endfor %}

{% endfor %}
    }
{% endfor %}
    current ^= 1;
    if (next < last) { STASH_A(current, next) STASH_B(current, next) }
    next += DEPTH;
  } while (next <= last);

  const int row = job.row + top + LANE_ROW, col = job.col + left + LANE_COL;
{# The halves of a fragment are two rows of NVIDIA's, and two vectors of one row of the others'. #}
{% set w, lines = (2, [(0, ["lo"]), (8, ["hi"])]) if unit.instruction == "mma.k8" else (4, [(0, ["lo", "hi"])]) %}
{% for i in range(rows) %}
{% for line, halves in lines %}
{% set row = "row + " ~ (i * height + line) %}
  if ({{ row }} < m) {
{% set found = namespace(cols=[]) %}
{% for j in range(cols) %}
{% for name in halves %}
    sum{{ w }} v0_{{ found.cols | length }} = c{{ i }}_{{ j }}.{{ name }};
{% set found.cols = found.cols + [j * width + loop.index0 * w] %}
{% endfor %}
{% endfor %}
{% if form.fused %}
{{ finish(["job.item", row, "col"], [0], found.cols, w) -}}
{% else %}
{% for at in found.cols %}
    put{{ w }}(C_ORIGIN(job) + ({{ row }}) * ldc + col + {{ at }}, v0_{{ loop.index0 }}, n - col - {{ at }}, C_ALIGNED({{ w }}), alpha, beta);
{% endfor %}
{% endif %}
  }
{% endfor %}
{% endfor %}
}
