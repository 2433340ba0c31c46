{% include "nn/attention.cl" %}
{% from "curves.cl" import exponential %}
{% set W = width %}
{{ exponential(W, true) }}
{% include "prefetch.cl" %}
#define QUERIES {{ 2 * W }}
#define KEYS 128
#define DEPTH {{ p.depth }}

// Adds `count` steps to four pairs of sums. A step is a pair of vectors, times a number for each pair.
#define MULTIPLY(count, vectors, step) \
  PLAIN for (int i = 0, at = 0; i < (count); ++i, at += (step)) { \
    const sum{{ W }} y0 = vectors[2 * i], y1 = vectors[2 * i + 1]; \
    sum{{ W }} x; \
{% for r in range(4) %}
    x = (sum{{ W }})(in_load1(from{{ r }} + at)); c{{ r }}_0 += x * y0; c{{ r }}_1 += x * y1; \
{% endfor %}
  }

// Each lane of a pair of vectors is one query, so the softmax never works across lanes, and the
// keys and values are read where they lie.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_attention(GRID_ARGUMENTS, ATTENTION_ARGUMENTS) {
  __local sum{{ W }} turned[2 * DEPTH], sums[2 * DEPTH], scores[2 * KEYS];
  START(QUERIES)
  PLAIN for (int query = 0; query < QUERIES; ++query) {
    __global const in_t *from = q + min(first_query + query, queries - 1) * q_row;
    for (int d = 0; d < depth; ++d) ((__local float *)turned)[d * QUERIES + query] = in_load1(from + d);
  }
  PLAIN for (int i = 0; i < 2 * DEPTH; ++i) sums[i] = 0;
  sum{{ W }} top0 = -INFINITY, top1 = -INFINITY, total0 = 0, total1 = 0;

  PLAIN for (int first = 0; first < needed; first += KEYS) {
    const int count = min(KEYS, needed - first);
    PLAIN for (int key = 0; key < count; key += 4) {
{% for r in range(4) %}
      __global const in_t *from{{ r }} = k + min(first + key + {{ r }}, keys - 1) * k_row;
      sum{{ W }} c{{ r }}_0 = 0, c{{ r }}_1 = 0;
{% endfor %}
      MULTIPLY(depth, turned, 1)
{% for r in range(4) %}
      scores[2 * key + {{ 2 * r }}] = scale * c{{ r }}_0; scores[2 * key + {{ 2 * r + 1 }}] = scale * c{{ r }}_1;
{% endfor %}
    }
    if ((flags & MASKED) && mask_row != 0) {
      PLAIN for (int query = 0; query < QUERIES; ++query)
        PLAIN for (int key = 0; key < count; ++key) ((__local float *)scores)[key * QUERIES + query] += MASK(first_query + query, first + key);
    }
    const sum{{ W }} old0 = top0, old1 = top1;
    PLAIN for (int key = 0; key < count; ++key) {
      const float added = (flags & MASKED) && mask_row == 0 ? MASK(0, first + key) : 0;
{% for j in range(2) %}
      sum{{ W }} score{{ j }} = scores[2 * key + {{ j }}] + added;
      if (flags & CAUSAL) score{{ j }} = (int{{ W }})({{ range(j * W, j * W + W) | join(", ") }}) + (first_query + reach) < first + key ? (sum{{ W }})(-INFINITY) : score{{ j }};
      scores[2 * key + {{ j }}] = score{{ j }};
      top{{ j }} = score{{ j }} > top{{ j }} ? score{{ j }} : top{{ j }};
{% endfor %}
    }
{% for j in range(2) %}
    const sum{{ W }} base{{ j }} = BASE(sum{{ W }}, top{{ j }}), shrink{{ j }} = exp_{{ W }}(old{{ j }} - base{{ j }});
    sum{{ W }} part{{ j }} = 0;
{% endfor %}
    PLAIN for (int key = 0; key < count; ++key) {
{% for j in range(2) %}
      part{{ j }} += scores[2 * key + {{ j }}] = exp_{{ W }}(scores[2 * key + {{ j }}] - base{{ j }});
{% endfor %}
    }
    total0 = total0 * shrink0 + part0;
    total1 = total1 * shrink1 + part1;
    PLAIN for (int d = 0; d < depth; d += 4) {
{% for r in range(4) %}
      __global const in_t *from{{ r }} = v + first * v_row + min(d + {{ r }}, depth - 1);
      sum{{ W }} c{{ r }}_0 = 0, c{{ r }}_1 = 0;
{% endfor %}
      MULTIPLY(count, scores, v_row)
{% for r in range(4) %}
     {% for j in range(2) %} sums[2 * d + {{ 2 * r + j }}] = sums[2 * d + {{ 2 * r + j }}] * shrink{{ j }} + c{{ r }}_{{ j }};{% endfor %}

{% endfor %}
    }
  }

  PLAIN for (int d = 0; d < depth; ++d) {
{% for j in range(2) %}
    sums[2 * d + {{ j }}] = WEIGHTED(sum{{ W }}, sums[2 * d + {{ j }}], total{{ j }});
{% endfor %}
  }
  PLAIN for (int query = 0; query < min(QUERIES, queries - first_query); ++query) {
    __global out_t *to = o + (first_query + query) * o_row;
    for (int d = 0; d < depth; ++d) out_store1(((__local float *)sums)[d * QUERIES + query], to + d);
  }
}
