{# What the attention kernels share. Each keeps a running maximum and total for every query, so that
   it needs the scores of only one block of keys at a time. #}
{% include "types.cl" %}
#define MASKED 1
// A query sees only the keys up to its own position plus `reach`.
#define CAUSAL 2
// A query gives zeros if it sees no key, or if its weights are NaN for any reason.
#define ZERO_IF_BLIND 4
#define ZERO_IF_NAN 8
#define ATTENTION_ARGUMENTS const int queries, const int keys, const int depth, const float scale, const int flags, const int reach, \
  const uint size0, const uint size1, const int mask_step \
{% for t, type in [("q", "const in_t"), ("k", "const in_t"), ("v", "const in_t"), ("mask", "const float"), ("o", "out_t")] %}
  , __global {{ type }} *{{ t }}, const index_t {{ t }}_at, const int {{ t }}_row, const int {{ t }}_stride0, const int {{ t }}_stride1, const int {{ t }}_stride2{{ "" if loop.last else " \\" }}
{% endfor %}

// Moves the pointers to this work-group's head, and finds its first query and the keys that it needs.
#define START(count) \
  const uint blocks = (queries + (count) - 1) / (count), head = GROUP_ID / blocks; \
  const int position0 = head % size0, position1 = head / size0 % size1, position2 = head / size0 / size1; \
{% for t in ["q", "k", "v", "mask", "o"] %}
  {{ t }} += {{ t }}_at; \
  {{ t }} += position0 * {{ t }}_stride0 + position1 * {{ t }}_stride1 + position2 * {{ t }}_stride2; \
{% endfor %}
  const int first_query = (GROUP_ID - head * blocks) * (count); \
  const int needed = flags & CAUSAL ? clamp(first_query + (count) + reach, 0, keys) : keys;

// A score as softmax takes it. Queries past the edge repeat the last.
#define LAST_KEY(query) (flags & CAUSAL ? min((query) + reach, keys - 1) : keys - 1)
#define MASK(query, key) mask[min(query, queries - 1) * mask_row + min(key, keys - 1) * mask_step]
// What is taken from the scores of a query, none of which may be finite so far.
#define BASE(type, top) ((top) == -INFINITY ? (type)(0) : (top))
#define WEIGHTED(type, sum, total) ((total) > 0.0f ? (sum) * (1.0f / (total)) \
  : (total) == 0.0f ? (type)(flags & (ZERO_IF_BLIND | ZERO_IF_NAN) ? 0.0f : NAN) : (type)(flags & ZERO_IF_NAN ? 0.0f : NAN))
