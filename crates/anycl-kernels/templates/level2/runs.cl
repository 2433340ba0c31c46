{% set run = width // 2 if complex else width %}
{% include "prefetch.cl" %}

// RUN neighbouring elements in one vector.
#define RUN {{ run }}
typedef sum{{ width }} run_t;
#define GET_RUN(p, i) in_load{{ width }}((p) + PARTS * (index_t)(i))
#define SET_RUN(p, i, v) out_store{{ width }}(v, (p) + PARTS * (index_t)(i))

run_t vector_run(VECTOR_ARGUMENT(x), const int i) {
  if (x_step == 1) return GET_RUN(x, x_at + i);
  return (run_t)({% for e in range(run) %}GET(x, AT(x, i + {{ e }})){{ "" if loop.last else ", " }}{% endfor %});
}

{% if complex %}
#define SWAP(v) (v).s{{ "1032547698badcfe"[:width] }}
#define REPEAT(v) (run_t)({{ (["v"] * run) | join(", ") }})

// The products of `factor` with the elements of a run, or with their conjugates.
run_t mul_run(const run_t v, const int conj, const value_t factor) {
  const value_t straight = conjugate((value_t)(factor.x), conj);
  const value_t crossed = (value_t)(conj ? factor.y : -factor.y, factor.y);
  return v * REPEAT(straight) + SWAP(v) * REPEAT(crossed);
}
{% else %}
#define mul_run(v, conj, factor) ((v) * (factor))
{% endif %}

// This work-group's task. Drivers hand neighbouring groups to one thread, so these take tasks from
// the two ends in turn, and the long and short lines of a triangle even out.
#define TASK (GROUP_ID % 2 ? all_groups - 1 - GROUP_ID / 2 : GROUP_ID / 2)
