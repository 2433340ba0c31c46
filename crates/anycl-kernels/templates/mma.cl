{% include "gemm.cl" %}
{% from "finish.cl" import finish %}
{% set rows = p.m // p.down // 16 %}
{% set cols = p.n // p.across // 8 %}
{% set steps = p.k // p.step %}
{# Registers in a fragment of B; one of A has twice as many. #}
{% set regs = 2 if bytes == 2 else p.step // 4 %}
{% set sides = [("a", a, a_pitch, "m", "job.row"), ("b", b, b_pitch, "n", "job.col")] %}
{% set stored = sides[:1] if form.gathered else (sides[1:] if form.patches else sides) %}
{% set kind, sum_kind = ("d", "d") if bytes == 8 else ("r", "f") %}

#define bits_t {{ {2: "ushort", 4: "float", 8: "double"}[bytes] }}
#define STAGES {{ p.stages }}
#define A_SIZE {{ a.lines * a_pitch }}
#define STAGE (A_SIZE + {{ b.lines * b_pitch }})
// The place in a stage of an operand's element at row or column e and depth p.
{% for x, s, pitch, size, origin in sides %}
#define {{ x }}_slot(e, p) ({{ "A_SIZE + " if x == "b" else "" }}({{ "e" if s.depth_major else "p" }}) * {{ pitch }} + ({{ "p" if s.depth_major else "e" }}))
{% endfor %}
#define SHARED(p) ((uint)(ulong)(p))

// Starts to copy `count` elements, and to fill the rest of `size` bytes with zeros.
#define COPY(size, cache, to, from, count) \
  asm volatile("cp.async." #cache ".shared.global [%0], [%1], " #size ", %2;" \
               :: "r"(SHARED(to)), "l"((ulong)(from)), "r"((count) * {{ bytes }}) : "memory")
#define COMMIT() asm volatile("cp.async.commit_group;" ::: "memory");
#define AWAIT() \
  asm volatile("cp.async.wait_group {{ p.stages - 2 }};" ::: "memory"); \
  barrier(CLK_LOCAL_MEM_FENCE);

{% if form.gathered %}
{% set held, letter, zero = {2: ("uint", "r", "0"), 4: ("float", "f", "0f00000000"), 8: ("double", "d", "0d0000000000000000")}[bytes] %}
{% set columns = range(0, b.length, b.across) %}
{% set lanes = [b.across, 32] | min %}
// B passes through registers, where each tile waits for one round so that its loads can land. The
// assembly keeps them free of branches.
#define TAKE(to, corner, tap) \
  asm volatile("{\n\t.reg .pred p;\n\t.reg .u64 at;\n\tsetp.eq.u32 p, %3, 0;\n\tmad.wide.u32 at, %2, {{ bytes }}, %1;\n\t" \
               "mov.b{{ 64 if bytes == 8 else 32 }} %0, {{ zero }};\n\t@p ld.global.nc.{{ "u16" if bytes == 2 else "b" ~ 8 * bytes }} %0, [at];\n\t}" \
               : "={{ letter }}"(to) : "l"((ulong)images), "r"(corner.at + tap.at), "r"(corner.marks & tap.marks));
// Neighbours need the same taps, so each finds one and shares it.
#define SHARE(to, from, lane) \
  asm volatile("shfl.sync.idx.b32 %0, %1, " #lane ", {{ (32 - lanes) * 256 + 31 }}, -1;" : "=r"(to) : "r"(from));
#define GATHER(p) { \
  spot_t found, shared; \
{% for q in range(0, b.lines, b.down) %}
{% set turn = loop.index0 % lanes %}
{% if turn == 0 %}
  found = TAP((p) + b_line + {{ q }} + lane % {{ lanes }} * {{ b.down }}); \
{% endif %}
  SHARE(shared.at, found.at, {{ turn }}) SHARE(shared.marks, found.marks, {{ turn }}) \
 {% for e in columns %} TAKE(b_next{{ e }}_{{ q }}, corner{{ e }}, shared){% endfor %} \
{% endfor %}
}

{% endif %}
// Starts to copy the next tiles, of which `ahead` steps of K exist, into a stage.
#define LOAD(stage) \
  if (ahead > 0) { \
{% for x, s, pitch, size, origin in stored %}
{% set plain = s.vector * bytes == 2 %}
{% set line_limit, place_limit = (x ~ "_left", "ahead") if s.depth_major else ("ahead", x ~ "_left") %}
    if ({{ "id < " ~ s.across * s.down if s.idle else "true" }}) { \
      __local bits_t *to = tiles + (stage) * STAGE + {{ x }}_to; \
{% for place in range(0, s.length, s.across * s.vector) %}
      const int count{{ place }} = clamp({{ place_limit }} - {{ x }}_place - {{ place }}, 0, {{ s.vector }}); \
{% for line in range(0, s.lines, s.down) %}
{% set count = "(" ~ x ~ "_line + " ~ line ~ " < " ~ line_limit ~ " ? count" ~ place ~ " : 0)" %}
{% set from = x ~ "_from + " ~ line ~ " * ld" ~ x ~ " + " ~ place %}
{% if plain %}
      const bits_t v{{ line }}_{{ place }} = {{ count }} ? *({{ from }}) : 0; \
{% else %}
      COPY({{ s.vector * bytes }}, {{ "cg" if s.vector * bytes == 16 else "ca" }}, to + {{ line * pitch + place }}, {{ from }}, {{ count }}); \
{% endif %}
{% endfor %}
{% for line in range(0, s.lines, s.down) if plain %}
      to[{{ line * pitch + place }}] = v{{ line }}_{{ place }}; \
{% endfor %}
{% endfor %}
    } \
    {{ x }}_from += {{ x }}_index(0, {{ p.k }}); \
{% endfor %}
{% if form.patches %}
    if ({{ "id < " ~ a.across * a.down if a.idle else "true" }}) { \
      __local bits_t *to = tiles + (stage) * STAGE + a_to; \
{% for place in range(0, a.length, a.across * a.vector) %}
      const spot_t tap{{ place }} = TAP(job.depth - ahead + a_place + {{ place }}); \
{% for line in range(0, a.lines, a.down) %}
{% set inside = "INSIDE(corner" ~ line ~ ", tap" ~ place ~ ")" %}
{% set from = "images + (corner" ~ line ~ ".at + tap" ~ place ~ ".at)" %}
{% if a.vector * bytes == 2 %}
      to[{{ line * a_pitch + place }}] = {{ inside }} ? *({{ from }}) : 0; \
{% else %}
      COPY({{ a.vector * bytes }}, {{ "cg" if a.vector * bytes == 16 else "ca" }}, to + {{ line * a_pitch + place }}, {{ from }}, {{ inside }} ? {{ a.vector }} : 0); \
{% endif %}
{% endfor %}
{% endfor %}
    } \
{% elif form.gathered %}
    if ({{ "id < " ~ b.across * b.down if b.idle else "true" }}) { \
{% for q in range(0, b.lines, b.down) %}
     {% for e in range(0, b.length, b.across) %} tiles[(stage) * STAGE + b_to + {{ q * b_pitch + e }}] = b_next{{ e }}_{{ q }};{% endfor %} \
{% endfor %}
      if (ahead > {{ p.k }}) GATHER(job.depth - ahead + {{ p.k }}) \
    } \
{% endif %}
  } \
  ahead -= {{ p.k }}; \
  COMMIT()

// Reads the fragments at depth p of the current stage into one of two sets of registers.
{% if bytes == 2 %}
#define MATRICES(turn, r0, r1, r2, r3, at) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {{ operands(0, 4) }}, [%4];" \
               : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) : "r"(SHARED(tiles + current * STAGE + (at))) : "memory")
#define FETCH(set, p) \
{% for i in range(rows) %}
  MATRICES("{{ "" if a.depth_major else ".trans" }}", {% for r in range(4) %}a##set##_{{ i }}_{{ r }}, {% endfor %}a_read + a_slot({{ 16 * i }}, p)); \
{% endfor %}
{% for j in range(0, cols, 2) %}
  MATRICES("{{ "" if b.depth_major else ".trans" }}", {% for r in range(4) %}b##set##_{{ j + r // 2 }}_{{ r % 2 }}, {% endfor %}b_read + b_slot({{ 8 * j }}, p)); \
{% endfor %}
{% else %}
{% if bytes == 4 %}
#define ELEMENT(r, at) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(r) : "f"(tiles[current * STAGE + (at)]))
{% else %}
#define ELEMENT(r, at) r = tiles[current * STAGE + (at)]
{% endif %}
#define FETCH(set, p) \
{% for q in range(regs) %}
{% for i in range(2 * rows) %}
  ELEMENT(a##set##_{{ i // 2 }}_{{ 2 * q + i % 2 }}, a_read + a_slot({{ 8 * i }}, (p) + {{ 4 * q }})); \
{% endfor %}
{% for j in range(cols) %}
  ELEMENT(b##set##_{{ j }}_{{ q }}, b_read + b_slot({{ 8 * j }}, (p) + {{ 4 * q }})); \
{% endfor %}
{% endfor %}
{% endif %}

{% if bytes == 8 and not form.hopper %}
#define HALF(c0, c1, x, y) \
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{ operands(0, 2) }}, {{ operands(2, 1) }}, {{ operands(3, 1) }}, {{ operands(0, 2) }};" \
               : "+d"(c0), "+d"(c1) : "d"(x), "d"(y));
#define MMA(c, x, y) HALF(c##_0, c##_1, x##_0, y##_0) HALF(c##_2, c##_3, x##_1, y##_0)
{% else %}
{% set type = "tf32" if bytes == 4 else input %}
{% set sum = "f64" if bytes == 8 else "f32" %}
#define MMA(c, x, y) \
  asm volatile("mma.sync.aligned.m16n8k{{ p.step }}.row.col.{{ sum }}.{{ type }}.{{ type }}.{{ sum }} " \
               "{{ operands(0, 4) }}, {{ operands(4, 2 * regs) }}, {{ operands(4 + 2 * regs, regs) }}, {{ operands(0, 4) }};" \
               : {% for r in range(4) %}"+{{ sum_kind }}"(c##_{{ r }}){{ "" if loop.last else ", " }}{% endfor %} \
               : {% for r in range(2 * regs) %}"{{ kind }}"(x##_{{ r }}), {% endfor %}{% for r in range(regs) %}"{{ kind }}"(y##_{{ r }}){{ "" if loop.last else ", " }}{% endfor %});
{% endif %}
#define MULTIPLY(set) \
{% for i in range(rows) %}
 {% for s in range(cols) %}{% set j = cols - 1 - s if i % 2 else s %} MMA(c{{ i }}_{{ j }}, a##set##_{{ i }}, b##set##_{{ j }}){% endfor %} \
{% endfor %}

// Ends a stage, with the first fragments of the next under way beside its last products.
#define TURN() \
  AWAIT() \
  spare = current; \
  current = current == STAGES - 1 ? 0 : current + 1; \
  FETCH(0, 0) \
  MULTIPLY(1)

__kernel __attribute__((reqd_work_group_size({{ items }}, 1, 1)))
void anycl_gemm(GRID_ARGUMENTS, GEMM_ARGUMENTS) {
  __local uint4 memory[STAGES * STAGE * {{ bytes }} / 16];
  __local bits_t *tiles = (__local bits_t *)memory;
  const job_t job = LOCATE(GROUP_ID, {{ p.m }}, {{ p.n }}, 8);
  const int id = get_local_id(0), lane = id % 32;
  const int top = id / 32 / {{ p.across }} * {{ 16 * rows }}, left = id / 32 % {{ p.across }} * {{ 8 * cols }};
{% for x, s, pitch, size, origin in sides %}
{% set e, q = (x ~ "_line", x ~ "_place") if s.depth_major else (x ~ "_place", x ~ "_line") %}

  const int {{ x }}_line = id / {{ s.across }}, {{ x }}_place = id % {{ s.across }} * {{ s.vector }};
  const int {{ x }}_left = {{ size }} - {{ origin }}, {{ x }}_to = {{ x }}_slot({{ e }}, {{ q }});
{% if x == "b" and form.gathered %}
  __global const bits_t *images = (__global const bits_t *)IMAGES(job);
{% for e in columns %}
  spot_t corner{{ e }} = CORNER(job.col + b_place + {{ e }});
  {{ held }} {% for q in range(0, b.lines, b.down) %}b_next{{ e }}_{{ q }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
#pragma unroll 1
  for (uint line = 0; line * w_span < w_taps; ++line) {
{% for e in columns %}
    if (corner{{ e }}.y + line * w_step_y >= w_height) corner{{ e }}.marks |= LINE_MARK(line);
{% endfor %}
  }
#pragma unroll 1
  for (uint place = 0; place < w_span; ++place) {
{% for e in columns %}
    if (corner{{ e }}.x + place * w_step_x >= w_width) corner{{ e }}.marks |= PLACE_MARK(place);
{% endfor %}
  }
  GATHER(0)
{% elif x == "a" and form.patches %}
  __global const bits_t *images = (__global const bits_t *)IMAGES(job);
{% for line in range(0, a.lines, a.down) %}
  const spot_t corner{{ line }} = CORNER(job.row + a_line + {{ line }});
{% endfor %}
{% else %}
  __global const bits_t *{{ x }}_from = (__global const bits_t *){{ x | upper }}_ORIGIN(job) + {{ x }}_index({{ origin }} + {{ e }}, {{ q }});
{% endif %}
{% endfor %}

{% if bytes == 2 %}
  // Each lane names one line of one of four 8 by 8 matrices.
  const int low = lane / 8 % 2 * 8, high = lane / 16 * 8;
  const int a_read = a_slot(top + low, high) + lane % 8 * {{ a_pitch }};
  const int b_read = b_slot(left + high, low) + lane % 8 * {{ b_pitch }} - A_SIZE;
{% else %}
  const int a_read = a_slot(top + lane / 4, lane % 4);
  const int b_read = b_slot(left + lane / 4, lane % 4) - A_SIZE;
{% endif %}
{% for x, count, size in [("a", rows, 2 * regs), ("b", cols, regs)] %}
{% for i in range(count) %}
  {{ "double" if bytes == 8 else "uint" }} {% for r in range(size) %}{{ x }}0_{{ i }}_{{ r }}, {{ x }}1_{{ i }}_{{ r }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{% endfor %}
{% for i in range(rows) %}
{% for j in range(cols) %}
  sum1 {% for r in range(4) %}c{{ i }}_{{ j }}_{{ r }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{% endfor %}

  int ahead = job.depth, current = 0, spare = STAGES - 1;
{% if form.gathered %}
#pragma unroll 1
{% endif %}
  for (int stage = 0; stage < STAGES - 1; ++stage) { LOAD(stage) }
  AWAIT()
  FETCH(0, 0)
  int done = 0;
{% if deals %}
  // Away from the edges, copies need no guards. They are dealt out among the steps, because a burst
  // of them holds up the matrix units.
  if (a_left >= {{ p.m }} && b_left >= {{ p.n }}) {
#pragma unroll 1
    for (; ahead >= {{ p.k }}; done += {{ p.k }}, ahead -= {{ p.k }}) {
{% for deal in deals %}
      FETCH({{ loop.index % 2 }}, {{ loop.index * p.step }})
{% for side, line, place in deal %}
{% set x, s, pitch, size, origin = sides[side] %}
      {{ "if (id < " ~ s.across * s.down ~ ") " if s.idle else "" }}asm volatile("cp.async.{{ "cg" if s.vector == 2 else "ca" }}.shared.global [%0], [%1], {{ s.vector * bytes }};"
          :: "r"(SHARED(tiles + spare * STAGE + {{ x }}_to + {{ line * pitch + place }})), "l"((ulong)({{ x }}_from + {{ line }} * ld{{ x }} + {{ place }})) : "memory");
{% endfor %}
      MULTIPLY({{ loop.index0 % 2 }})
{% endfor %}
      a_from += a_index(0, {{ p.k }});
      b_from += b_index(0, {{ p.k }});
      COMMIT()
      TURN()
    }
  }
{% endif %}
#pragma unroll 1
  for (; done < job.depth; done += {{ p.k }}) {
{% for q in range(steps - 1) %}
    FETCH({{ (q + 1) % 2 }}, {{ (q + 1) * p.step }})
    MULTIPLY({{ q % 2 }})
{% if loop.first %}
    LOAD(spare)
{% endif %}
{% endfor %}
    TURN()
  }

{% for i in range(2 * rows) %}
{% for j in range(cols) %}
  sum2 v{{ i }}_{{ j }} = (sum2)(c{{ i // 2 }}_{{ j }}_{{ i % 2 * 2 }}, c{{ i // 2 }}_{{ j }}_{{ i % 2 * 2 + 1 }});
{% endfor %}
{% endfor %}
{% if form.fused %}
{{ finish(["job.item", "job.row + top + lane / 4", "job.col + left + lane % 4 * 2"], range(0, 16 * rows, 8), range(0, 8 * cols, 8), 2) -}}
{% else %}
{% macro each() %}
{% for i in range(2 * rows) %}
{% for j in range(cols) %}
{{ caller("v" ~ i ~ "_" ~ j, "to + " ~ 8 * i ~ " * ldc + " ~ 8 * j) }}{% endfor %}
{% endfor %}
{% endmacro %}
  const int row = job.row + top + lane / 4, col = job.col + left + lane % 4 * 2, aligned = C_ALIGNED(2);
  __global out_t *to = C_ORIGIN(job) + row * ldc + col;
  // With no store between them, the loads of C are in flight together.
  if (aligned && row + {{ 16 * rows - 8 }} < m && col + {{ 8 * cols - 7 }} < n) {
{% call(v, at) each() %}
    {{ v }} *= alpha;
{% endcall %}
    if (beta != 0) {
{% call(v, at) each() %}
      {{ v }} += beta * out_loada2({{ at }});
{% endcall %}
    }
{% call(v, at) each() %}
    out_storea2({{ v }}, {{ at }});
{% endcall %}
    return;
  }
{% for i in range(2 * rows) %}
  if (row + {{ 8 * i }} < m) {
{% for j in range(cols) %}
    put2(to + {{ 8 * i }} * ldc + {{ 8 * j }}, v{{ i }}_{{ j }}, n - col - {{ 8 * j }}, aligned, alpha, beta);
{% endfor %}
  }
{% endfor %}
{% endif %}
}
