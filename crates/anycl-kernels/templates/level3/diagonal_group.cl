
#define WIDTH {{ width }}

// A work-item holds R rows of one column. In each round the owners of the next R rows finish them,
// and those below add their share, with R columns of T that were fetched a round ahead.
__kernel void anycl_diagonal(DIAGONAL_ARGUMENTS) {
  __local value_t panels[2][SIDE * R] __attribute__((aligned(16)));
  __local value_t known[R][WIDTH];
  LOCATE;
  const uint id = get_local_id(0), lane = id % WIDTH, row = id / WIDTH * R, col = left + lane;
{% for r in range(rows) %}
  value_t x{{ r }} = ZERO, c{{ r }} = ZERO;
  if (col < n && row + {{ r }} < side) {
    x{{ r }} = GET(b, b_at + PLACE(b, LINE(row + {{ r }}), col));
    if (t_is & SUMS) c{{ r }} = GET_SUM(s, s_at + PLACE(s, LINE(row + {{ r }}), col));
  }
{% endfor %}
  if (t_is & SOLVE) {
{% for r in range(rows) %}
    x{{ r }} = scale(alpha, x{{ r }}) + c{{ r }}, c{{ r }} = ZERO;
{% endfor %}
  }

{% set fetched = range(side * rows // items) %}
#define FETCH(e, done) T_ELEMENT((id + e * ITEMS) / R, done + (id + e * ITEMS) % R)
{% for e in fetched %}
  value_t next{{ e }} = FETCH({{ e }}, 0);
{% endfor %}
  for (uint done = 0; done < side; done += R) {
    __local value_t *panel = panels[done / R % 2];
    __local const value_t *mine = panel + row * R;
{% for e in fetched %}
    panel[id + {{ e }} * ITEMS] = next{{ e }};
    next{{ e }} = FETCH({{ e }}, done + R);
{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row == done) {
{% for r in range(rows) %}
      if (t_is & SOLVE) {
        x{{ r }} -= c{{ r }};
        if (!(t_is & UNIT)) x{{ r }} = divide(x{{ r }}, mine[{{ r * rows + r }}]);
      } else {
        c{{ r }} += t_is & UNIT ? x{{ r }} : mul(mine[{{ r * rows + r }}], x{{ r }});
      }
      known[{{ r }}][lane] = x{{ r }};
{% for below in range(r + 1, rows) %}
      c{{ below }} += mul(mine[{{ below * rows + r }}], x{{ r }});
{% endfor %}
{% endfor %}
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row > done) {
{% for q in range(rows) %}
      const value_t y{{ q }} = known[{{ q }}][lane];
{% endfor %}
{% for r in range(rows) %}
     {% for q in range(rows) %} c{{ r }} += mul(mine[{{ r * rows + q }}], y{{ q }});{% endfor %}

{% endfor %}
    }
  }
{% for r in range(rows) %}
  if (col < n && row + {{ r }} < side)
    SET(b, b_at + PLACE(b, LINE(row + {{ r }}), col), t_is & SOLVE ? x{{ r }} : scale(alpha, c{{ r }}));
{% endfor %}
}
