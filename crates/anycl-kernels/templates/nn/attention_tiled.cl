{% include "nn/attention.cl" %}
{% set parts = range((p.depth + 31) // 32) %}
{% set own = range(p.team.Tiled) %}
#define QUERIES {{ p.items // 8 * p.team.Tiled }}
#define KEYS 32
// The vectors in a line, and the distance between lines in local memory.
#define VECTORS {{ p.depth // 4 }}
#define PITCH (VECTORS | 1)

// Lines past the edge repeat the last.
#define LOAD(tile, from, row, first, count, limit) \
  for (int at = id; at < (count) * VECTORS; at += {{ p.items }}) \
    tile[at / VECTORS * PITCH + at % VECTORS] = in_loada4(from + (min(first + at / VECTORS, limit - 1) * row + at % VECTORS * 4));

// Eight work-items share {{ p.team.Tiled }} queries. Each takes every eighth key, and every eighth vector of the output.
__kernel __attribute__((reqd_work_group_size({{ p.items }}, 1, 1)))
void anycl_attention(GRID_ARGUMENTS, ATTENTION_ARGUMENTS) {
  __local float4 q_tile[QUERIES * PITCH], k_tile[KEYS * PITCH], v_tile[KEYS * PITCH], weights[QUERIES * 9], shared[QUERIES * 2];
  START(QUERIES)
  const int id = get_local_id(0), lane = id % 8, mine = id / 8 * {{ p.team.Tiled }};
  LOAD(q_tile, q, q_row, first_query, QUERIES, queries)
{% for i in own %}
  float top{{ i }} = -INFINITY, total{{ i }} = 0;
  float4 {% for j in parts %}sum{{ i }}_{{ j }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}

  for (int first = 0; first < needed; first += KEYS) {
    barrier(CLK_LOCAL_MEM_FENCE);
    LOAD(k_tile, k, k_row, first, KEYS, keys)
    LOAD(v_tile, v, v_row, first, KEYS, keys)
    barrier(CLK_LOCAL_MEM_FENCE);
    float {{ grid("score", own, range(4)) | join(" = 0, ") }} = 0;
#pragma unroll {{ 4 if p.team.Tiled == 4 else 1 }}
    for (int d = 0; d < VECTORS; ++d) {
{% for i in own %}
      const float4 x{{ i }} = q_tile[(mine + {{ i }}) * PITCH + d];
{% endfor %}
{% for j in range(4) %}
      const float4 y{{ j }} = k_tile[(lane + {{ 8 * j }}) * PITCH + d];
{% for e in range(4) %}
     {% for i in own %} score{{ i }}_{{ j }} += x{{ i }}.s{{ e }} * y{{ j }}.s{{ e }};{% endfor %}

{% endfor %}
{% endfor %}
    }
{% for i in own %}
{% set query = "first_query + mine + " ~ i %}
{% for j in range(4) %}
{% set key = "first + lane + " ~ 8 * j %}
    score{{ i }}_{{ j }} = {{ key }} > LAST_KEY({{ query }}) ? -INFINITY : scale * score{{ i }}_{{ j }} + (flags & MASKED ? MASK({{ query }}, {{ key }}) : 0);
{% endfor %}
    ((__local float *)shared)[(mine + {{ i }}) * 8 + lane] = fmax(fmax(score{{ i }}_0, score{{ i }}_1), fmax(score{{ i }}_2, score{{ i }}_3));
{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
{% for i in own %}
    {
      const float4 tops = fmax(shared[(mine + {{ i }}) * 2], shared[(mine + {{ i }}) * 2 + 1]);
      const float old = top{{ i }};
      top{{ i }} = fmax(old, fmax(fmax(tops.x, tops.y), fmax(tops.z, tops.w)));
      const float base = BASE(float, top{{ i }}), shrink = exp(old - base);
      total{{ i }} *= shrink;{% for j in parts %} sum{{ i }}_{{ j }} *= shrink;{% endfor %}

{% for j in range(4) %}
      score{{ i }}_{{ j }} = exp(score{{ i }}_{{ j }} - base);
      total{{ i }} += score{{ i }}_{{ j }};
      ((__local float *)weights)[(mine + {{ i }}) * 36 + lane + {{ 8 * j }}] = score{{ i }}_{{ j }};
{% endfor %}
    }
{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll {{ 2 if p.team.Tiled == 4 else 1 }}
    for (int key = 0; key < KEYS; key += 4) {
      float4 value;
{% for i in own %}
      const float4 weight{{ i }} = weights[(mine + {{ i }}) * 9 + key / 4];
{% endfor %}
{% for e in range(4) %}
{% for j in parts %}
      value = v_tile[(key + {{ e }}) * PITCH + min(lane + {{ 8 * j }}, VECTORS - 1)];{% for i in own %} sum{{ i }}_{{ j }} += weight{{ i }}.s{{ e }} * value;{% endfor %}

{% endfor %}
{% endfor %}
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
{% for i in own %}
  ((__local float *)shared)[(mine + {{ i }}) * 8 + lane] = total{{ i }};
{% endfor %}
  barrier(CLK_LOCAL_MEM_FENCE);
{% for i in own %}
  if (first_query + mine + {{ i }} < queries) {
    const float4 totals = shared[(mine + {{ i }}) * 2] + shared[(mine + {{ i }}) * 2 + 1];
    const float total = (totals.x + totals.y) + (totals.z + totals.w);
{% for j in parts %}
    if (lane + {{ 8 * j }} < VECTORS) out_storea4(WEIGHTED(float4, sum{{ i }}_{{ j }}, total), o + ((first_query + mine + {{ i }}) * o_row + (lane + {{ 8 * j }}) * 4));
{% endfor %}
  }
{% endfor %}
}
