{% include "nn/attention.cl" %}
{% set steps = range(p.depth // 16) %}
{% set outputs = range(p.depth // 8) %}
#define TILE (64 * PITCH)
// The 16-byte cells in a line, and the bytes between lines in local memory.
#define CELLS {{ p.depth // 8 }}
#define PITCH {{ 2 * p.depth + 16 }}
#define LOG2E 1.44269504f

// Starts to copy 64 lines. Those past the edge repeat the last.
#define LOAD(tile, from, row, first, limit) \
{% for at in range(0, 8 * p.depth, p.items) %}
  {{ "if (id < " ~ (8 * p.depth - at) ~ ") " if at + p.items > 8 * p.depth else "" }}asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"((tile) + (id + {{ at }}) / CELLS * PITCH + (id + {{ at }}) % CELLS * 16), \
               "l"((ulong)(from + (min((first) + (int)((id + {{ at }}) / CELLS), limit - 1) * row + (int)((id + {{ at }}) % CELLS * 8)))) : "memory");{{ "" if loop.last else " \\" }}
{% endfor %}
#define AWAIT() asm volatile("cp.async.wait_all;" ::: "memory"); barrier(CLK_LOCAL_MEM_FENCE);
#define MATRICES(turn, r0, r1, r2, r3, at) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {{ operands(0, 4) }}, [%4];" : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) : "r"(at) : "memory");
#define MMA(c, x0, x1, x2, x3, y0, y1) \
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{ operands(0, 4) }}, {{ operands(4, 4) }}, {{ operands(8, 2) }}, {{ operands(0, 4) }};" \
      : "+f"(c##_0), "+f"(c##_1), "+f"(c##_2), "+f"(c##_3) : "r"(x0), "r"(x1), "r"(x2), "r"(x3), "r"(y0), "r"(y1));

uint pair(float low, float high) {
  uint bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The value of the lane whose number differs in this bit.
float neighbour(float x, uint bit) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(x) : "r"(bit));
  return x;
}

// Each warp takes 16 queries, and each four lanes hold two of them. The scores stay in registers,
// where they already lie as the second product needs them.
__kernel __attribute__((reqd_work_group_size({{ p.items }}, 1, 1)))
void anycl_attention(GRID_ARGUMENTS, ATTENTION_ARGUMENTS) {
  __local uint4 memory[4 * TILE / 16];
  const uint tiles = (uint)(ulong)memory, id = get_local_id(0), lane = id % 32;
  START({{ p.items // 2 }})
  const int query = first_query + id / 32 * 16 + lane / 4;
  const bool is_busy = first_query + (int)(id / 32 * 16) < queries;
  // The queries pass through the second stage on their way to registers.
{% for part in range(p.items // 128) %}
  LOAD(tiles + {{ 2 + part }} * TILE, q, q_row, first_query + {{ 64 * part }}, queries)
{% endfor %}
  LOAD(tiles, k, k_row, 0, keys)
  LOAD(tiles + TILE, v, v_row, 0, keys)
  AWAIT()
{% for s in steps %}
  uint {{ grid("q", [s], range(4)) | join(", ") }};
  MATRICES("", {{ grid("q", [s], range(4)) | join(", ") }}, tiles + 2 * TILE + (id / 32 * 16 + lane % 16) * PITCH + lane / 16 * 16 + {{ 32 * s }})
{% endfor %}
  float {{ grid("sum", outputs, range(4)) | join(" = 0, ") }} = 0;
  float top0 = -INFINITY, top1 = -INFINITY, total0 = 0, total1 = 0;
  uint y0, y1, y2, y3;

#pragma unroll 1
  for (int first = 0; first < needed; first += 64) {
    const uint stage = tiles + first / 64 % 2 * 2 * TILE, other = 2 * tiles + 2 * TILE - stage;
    AWAIT()
    if (first + 64 < needed) {
      LOAD(other, k, k_row, first + 64, keys)
      LOAD(other + TILE, v, v_row, first + 64, keys)
    }
    if (!is_busy) continue;
    float {{ grid("score", range(8), range(4)) | join(" = 0, ") }} = 0;
{% for j in range(0, 8, 2) %}
    if ({{ "true" if j == 0 else "first + " ~ 8 * j ~ " < needed" }}) {
{% for s in steps %}
      MATRICES("", y0, y1, y2, y3, stage + ({{ 8 * j }} + lane / 16 * 8 + lane % 8) * PITCH + lane / 8 % 2 * 16 + {{ 32 * s }})
      MMA(score{{ j }}, {{ grid("q", [s], range(4)) | join(", ") }}, y0, y1) MMA(score{{ j + 1 }}, {{ grid("q", [s], range(4)) | join(", ") }}, y2, y3)
{% endfor %}
    }
{% endfor %}
{% for j in range(8) %}
   {% for r in range(4) %} score{{ j }}_{{ r }} *= scale;{% endfor %}

{% endfor %}
    const int key = first + lane % 4 * 2;
    if ((flags & MASKED) && mask_row == 0) {
{% for j in range(8) %}
{% for r in range(2) %}
      const float added{{ j }}_{{ r }} = mask[min(key + {{ 8 * j + r }}, keys - 1) * mask_step];
      score{{ j }}_{{ r }} += added{{ j }}_{{ r }}; score{{ j }}_{{ r + 2 }} += added{{ j }}_{{ r }};
{% endfor %}
{% endfor %}
    } else if (flags & MASKED) {
{% for j in range(8) %}
     {% for r in range(4) %} score{{ j }}_{{ r }} += MASK(query + {{ r // 2 * 8 }}, key + {{ 8 * j + r % 2 }});{% endfor %}

{% endfor %}
    }
    if (first + 63 > LAST_KEY(first_query)) {
      const int room0 = LAST_KEY(query) - key, room1 = LAST_KEY(query + 8) - key;
{% for j in range(8) %}
     {% for r in range(4) %} if ({{ 8 * j + r % 2 }} > room{{ r // 2 }}) score{{ j }}_{{ r }} = -INFINITY;{% endfor %}

{% endfor %}
    }
{% for i in range(2) %}
    {
      const float old = top{{ i }};
{% for j in range(8) %}
      top{{ i }} = fmax(top{{ i }}, fmax(score{{ j }}_{{ 2 * i }}, score{{ j }}_{{ 2 * i + 1 }}));
{% endfor %}
      top{{ i }} = fmax(top{{ i }}, neighbour(top{{ i }}, 1));
      top{{ i }} = fmax(top{{ i }}, neighbour(top{{ i }}, 2));
      // A mask near the lowest float would overflow if it were scaled before the subtraction.
      const float base = BASE(float, top{{ i }}), shrink = power_of_two((old - base) * LOG2E);
      total{{ i }} *= shrink;
{% for name in grid("sum", outputs, [2 * i, 2 * i + 1]) %}
      {{ name }} *= shrink;
{% endfor %}
{% for name in grid("score", range(8), [2 * i, 2 * i + 1]) %}
      total{{ i }} += {{ name }} = power_of_two(({{ name }} - base) * LOG2E);
{% endfor %}
    }
{% endfor %}
{% for j in range(0, 8, 2) %}
    if ({{ "true" if j == 0 else "first + " ~ 8 * j ~ " < needed" }}) {
      const uint {% for r in range(4) %}x{{ r }} = pair(score{{ j + r // 2 }}_{{ r % 2 * 2 }}, score{{ j + r // 2 }}_{{ r % 2 * 2 + 1 }}){{ ";" if loop.last else ", " }}{% endfor %}

{% for s in steps %}
      MATRICES(".trans", y0, y1, y2, y3, stage + TILE + ({{ 8 * j }} + lane % 16) * PITCH + lane / 16 * 16 + {{ 32 * s }})
      MMA(sum{{ 2 * s }}, x0, x1, x2, x3, y0, y1) MMA(sum{{ 2 * s + 1 }}, x0, x1, x2, x3, y2, y3)
{% endfor %}
    }
{% endfor %}
  }

  // The results pass through local memory, so that they leave in whole lines.
  barrier(CLK_LOCAL_MEM_FENCE);
{% for i in range(2) %}
  total{{ i }} += neighbour(total{{ i }}, 1);
  total{{ i }} += neighbour(total{{ i }}, 2);
  const float factor{{ i }} = WEIGHTED(float, 1.0f, total{{ i }});
{% for j in outputs %}
  ((__local uint *)memory)[(query - first_query + {{ 8 * i }}) * (PITCH / 4) + lane % 4 + {{ 4 * j }}] = factor{{ i }} == 0 ? 0 : pair(factor{{ i }} * sum{{ j }}_{{ 2 * i }}, factor{{ i }} * sum{{ j }}_{{ 2 * i + 1 }});
{% endfor %}
{% endfor %}
  barrier(CLK_LOCAL_MEM_FENCE);
{% for at in range(0, p.items * p.depth // 16, p.items) %}
  {
    const int line = (id + {{ at }}) / CELLS, cell = (id + {{ at }}) % CELLS;
    if (first_query + line < queries) *(__global uint4 *)(o + ((first_query + line) * o_row + cell * 8)) = memory[line * (PITCH / 16) + cell];
  }
{% endfor %}
}
