{% include "level1/lanes.cl" %}
{% set names = ["x", "y"][:row.inputs] %}
{% set run = width // parts %}
{% set sum, word = ["double", "ulong"] if input == "f64" else ["float", "uint"] %}
{% set search = routine == "Search" %}

{% if search %}
// A key's bits, and its index.
typedef {{ word }}2 state_t;
state_t found(sum1 key, uint at) { return (state_t)(as_{{ word }}(key), ({{ word }})at); }
#define NOTHING found(-INFINITY, 0xffffffffu)

state_t merge(state_t a, state_t b) {
  const sum1 ours = as_{{ sum }}(a.x), theirs = as_{{ sum }}(b.x);
  return theirs > ours || (theirs == ours && b.y < a.y) ? b : a;
}

// Both parts of a complex element get its key.
{% for k in ["one", "run"] %}
{{ k }}_t key_{{ k }}({{ k }}_t x, int flags) {
{% if complex %}
  x = fabs(x) + fabs(swapped_{{ k }}(x));
{% else %}
  if (flags & {{ absolute }}) x = fabs(x);
{% endif %}
  return flags & {{ least }} ? -x : x;
}
{% endfor %}

// No key is ever a NaN, since a NaN is never greater.
#define START(k) k##_t best = -INFINITY, where = 0
#define TAKE(k, at, x, y) { const k##_t key = key_##k(x, flags); where = key > best ? (k##_t)((sum1)(at)) : where; best = key > best ? key : best; }
{% else %}
typedef {{ sum ~ "4" if row.terms | length > 1 else "sum1" if row.real else "value_t" }} state_t;
#define NOTHING ((state_t)(0))
#define merge(a, b) ((a) + (b))
#define START(k) k##_t {% for term in row.terms %}{{ "" if loop.first else ", " }}sum_{{ loop.index0 }} = 0{% endfor %}

#define TAKE(k, at, x, y) { {% for term in row.terms %}sum_{{ loop.index0 }} += {{ term }}; {% endfor %}}
{% endif %}
{% if routine == "Nrm2" %}

// Blue's method: small and large numbers are scaled, and summed apart. The limits leave room for
// 2^40 terms. A NaN counts as medium.
{% set low, high, scale = ["0x1p-400", "0x1p400", "0x1p600"] if input == "f64" else ["0x1p-48f", "0x1p40f", "0x1p88f"] %}
#define LOW {{ low }}
#define HIGH {{ high }}
#define UP {{ scale }}
#define DOWN {{ scale | replace("p", "p-") }}
#define SQUARE(v) ((v) * (v))
{% if input == "f16" %}
#define SMALL(k, x) (k##_t)(0)
#define MEDIUM(k, x) (x)
#define LARGE(k, x) (k##_t)(0)
{% else %}
#define SMALL(k, x) (fabs(x) < LOW ? x : (k##_t)(0)) * UP
#define MEDIUM(k, x) (fabs(x) < LOW || fabs(x) > HIGH ? (k##_t)(0) : x)
#define LARGE(k, x) (fabs(x) > HIGH ? x : (k##_t)(0)) * DOWN
{% endif %}

sum1 norm(state_t sums) {
  if (sums.s2 != 0) return sqrt(sums.s2 + sums.s1 * DOWN * DOWN) * UP;
  if (sums.s1 != 0) return sqrt(sums.s1 + sums.s0 * DOWN * DOWN);
  return sqrt(sums.s0) * DOWN;
}
{% endif %}
{# The sum of the components of `value` from `first` on, `apart` from each other, as a tree. #}
{% macro fold(value, w, first, apart) %}
{% if apart >= w %}{{ value }}{{ part(w, first) }}{% else %}({{ fold(value, w, first, 2 * apart) }} + {{ fold(value, w, first + apart, 2 * apart) }}){% endif %}
{% endmacro %}
{% macro take(k, count, apart) %}
{% for u in range(count) %}
{% for v in names %}
      const {{ k }}_t {{ v }}{{ u }} = conjugate_{{ k }}(load_{{ k }}(PLACE({{ v }}, {{ "AT(" ~ v ~ ", " if k == "one" else v ~ "_at + (" }}i + {{ u * apart }}))), flags & {{ 2 ** loop.index0 }});
{% endfor %}
{% endfor %}
{% if routine == "Nrm2" and input != "f16" and count > 1 %}
      // If the squares add up to that of a medium number, none overflowed, and any that underflowed is negligible.
      const {{ k }}_t squares = {% for u in range(count) %}{{ "" if loop.first else " + " }}SQUARE(x{{ u }}){% endfor %};
      const sum1 together = {{ fold("squares", width if k == "run" else parts, 0, 1) }};
      if (together >= SQUARE(LOW) && together <= SQUARE(HIGH)) {
        sum_1 += squares;
        continue;
      }
{% endif %}
{% for u in range(count) %}
      TAKE({{ k }}, i + {{ u * apart }}, x{{ u }}, y{{ u }});
{% endfor %}
{% endmacro %}
{# Merges this item's share of the values of a kind, from element `start` to `end`, into `total`. #}
{% macro sweep(k, w, start, end) %}
{% set n = w // parts %}
    START({{ k }});
    int i = {{ start }} + item * {{ n }};
{% if not solo %}
    for (; i + {{ (depth - 1) * items * n }} < {{ end }}; i += {{ depth * items * n }}) {
{{ take(k, depth, items * n) }}    }
{% endif %}
    for (; i < {{ end }}; i += {{ items * n }}) {
{% for v in names if solo and k == "run" %}
      FETCH_AHEAD(PLACE({{ v }}, {{ v }}_at + i));
{% endfor %}
{{ take(k, 1, 0) }}    }
{% if search %}
{% for e in range(n) %}
    total = merge(total, found(best{{ part(w, e * parts) }}, (uint)first + (uint)where{{ part(w, e * parts) }} + {{ e }}));
{% endfor %}
{% elif not row.real and complex %}
    total += (state_t)({{ fold("sum_0", w, 0, 2) }}, {{ fold("sum_0", w, 1, 2) }});
{% else %}
    total += (state_t)({% for term in row.terms %}{{ "" if loop.first else ", " }}{{ fold("sum_" ~ loop.index0, w, 0, 1) }}{% endfor %}{{ ", (sum1)(0)" if row.terms | length == 3 else "" }});
{% endif %}
{% endmacro %}

__kernel void anycl_reduction(GRID_ARGUMENTS, const index_t len, const int chunk, const int partial_count, const int flags
{%- for v in names %}, __global in_t *{{ v }}, index_t {{ v }}_at, const index_t {{ v }}_step{% endfor %},
    __global state_t *partials, __global {{ "uint" if search else "out_t" }} *result, const index_t result_at) {
  const int item = {{ "0" if solo else "get_local_id(0)" }};
  const index_t first = (index_t)GROUP_ID * chunk;
  const int count = partial_count ? 0 : len - first < chunk ? (int)(len - first) : chunk;
  const int in_runs = {% for v in names %}{{ "" if loop.first else " && " }}IS_DENSE({{ v }}){% endfor %} ? count - count % RUN : 0;
{% for v in names %}
  {{ v }}_at = AT({{ v }}, first);
{% endfor %}
  state_t total = NOTHING;
  if (in_runs) {
{{ sweep("run", width, 0, "in_runs") }}  }
{% if solo %}
  // Single elements share one running total, so they are summed in blocks.
  for (int block = in_runs; block < count; block += 1024) {
    const int stop = min(block + 1024, count);
{{ sweep("one", parts, "block", "stop") }}  }
{% else %}
  if (in_runs < count) {
{{ sweep("one", parts, "in_runs", "count") }}  }
{% endif %}
  for (int i = item; i < partial_count; i += {{ depth }} * ITEMS) {
{% for u in range(depth) %}
    state_t p{{ u }} = NOTHING;
    if (i + {{ u }} * ITEMS < partial_count) p{{ u }} = partials[i + {{ u }} * ITEMS];
{% endfor %}
    total = merge(total, {% for u in range(1, depth) %}merge(p{{ u }}, {% endfor %}p0{{ ")" * depth }};
  }
{% if items > 1 %}
{# Two steps, since every barrier costs: some items merge a share each, and one merges theirs. #}
{% set leaders = [items, 16] | min %}

  __local state_t shared[ITEMS];
  shared[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < {{ leaders }}) {
    for (int i = {{ leaders }}; i < ITEMS; i += {{ leaders }}) total = merge(total, shared[item + i]);
    shared[item] = total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item != 0) return;
  for (int i = 1; i < {{ leaders }}; ++i) total = merge(total, shared[i]);
{% endif %}

  if (all_groups > 1) {
    partials[GROUP_ID] = total;
    return;
  }
{% if search %}
  // As in reference BLAS, nothing is greater than a NaN that comes first.
  result[result_at] = len == 0 ? 0 : (isnan(real_part(key_one(GET(x, x_at), flags))) ? 0 : (uint)total.y) + ((flags & {{ from_one }}) != 0);
{% elif row.real %}
  out_store1({{ row.result }}, result + result_at);
{% else %}
  SET(result, result_at, {{ row.result }});
{% endif %}
}
