{% include "prefetch.cl" %}

// A vector is one row of a strip of WIDTH columns.
#define WIDTH {{ width }}
typedef sum{{ lanes }} row_t;
#define SUM_LOAD(p) vload{{ lanes }}(0, p)
{% if complex %}

// i times each element.
row_t turn(row_t v) {
  return (row_t)({% for e in range(0, lanes, 2) %}-v{{ part(lanes, e + 1) }}, v{{ part(lanes, e) }}{{ "" if loop.last else ", " }}{% endfor %});
}
#define ADD(c, factor, v) c += (factor).x * (v), c += (factor).y * turn(v)
row_t scale_row(value_t factor, row_t v) { return factor.y == 0 ? factor.x * v : factor.x * v + factor.y * turn(v); }

// As `divide`.
row_t divide_row(row_t v, value_t by) {
  if (fabs(by.x) < fabs(by.y)) {
    v = -turn(v);
    by = (value_t)(by.y, -by.x);
  }
  const sum1 ratio = by.y / by.x;
  return (v - ratio * turn(v)) / (by.x + by.y * ratio);
}
{% else %}
#define ADD(c, factor, v) c += (factor) * (v)
#define scale_row mul
#define divide_row divide
{% endif %}

{% set parts = lanes // width %}
{% set rounds = {4: 2, 8: 3, 16: 4}[width] %}
// Transposes WIDTH rows in place, of which either those before or those after are in reverse order.
// Each round of splitting even from odd elements is one step.
void transpose(__local row_t *square, const int before, const int after) {
{% for e in range(width) %}
  const row_t t0_{{ e }} = square[before ? {{ width - 1 - e }} : {{ e }}];
{% endfor %}
{% for r in range(rounds) %}
{% for e in range(width) %}
{% set half %}.s{% for at in range(lanes) if at // parts % 2 == 2 * e // width %}{{ part(lanes, at)[2:] }}{% endfor %}{% endset %}
  const row_t t{{ r + 1 }}_{{ e }} = (row_t)(t{{ r }}_{{ 2 * e % width }}{{ half }}, t{{ r }}_{{ 2 * e % width + 1 }}{{ half }});
{% endfor %}
{% endfor %}
{% for e in range(width) %}
  square[after ? {{ width - 1 - e }} : {{ e }}] = t{{ rounds }}_{{ e }};
{% endfor %}
}

#define CELL(strip, i, j) ((__local value_t *)strip)[(i) * WIDTH + (j)]
// Element j of row i of a strip, and the first in memory of the WIDTH rows from that one on.
#define IN(x, i, j) (x##_at + PLACE(x, LINE(i), col + (j)))
#define SQUARE(x, i, j) IN(x, (i) + (forwards > 0 ? 0 : WIDTH - 1), j)
// The rows that are moved as vectors, or in squares. The next strip is fetched meanwhile.
#define WHOLE(x) (width < WIDTH ? 0 : x##_across == 1 ? side : x##_down == 1 ? side - side % WIDTH : 0)
#define READ(strip, x, load, get) { \
  const uint whole = WHOLE(x); \
  for (uint i = 0; i < whole; ++i) { \
    const index_t at = x##_across == 1 ? IN(x, i, 0) : SQUARE(x, i - i % WIDTH, i % WIDTH); \
    PREFETCH(x + PARTS * (at + WIDTH * x##_across)); \
    strip[i] = load(x + PARTS * at); \
  } \
  if (x##_across != 1) for (uint i = 0; i < whole; i += WIDTH) transpose(strip + i, false, forwards < 0); \
  for (uint i = whole; i < side; ++i) strip[i] = (row_t)(0); \
  for (uint j = 0; j < width; ++j) \
    for (uint i = whole; i < side; ++i) CELL(strip, i, j) = get(x, IN(x, i, j)); \
}

// One work-item packs the block of T, R rows at a time, and takes strips of B through it.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_diagonal(GRID_ARGUMENTS, DIAGONAL_ARGUMENTS) {
  __local value_t packed[SIDE * (SIDE + R) / 2];
  __local row_t known[SIDE], results[SIDE];
  LOCATE;
  __local value_t *to = packed;
  for (uint row = 0; row < side; row += R)
    for (uint p = 0; p < row + R; ++p)
      for (uint i = row; i < row + R; ++i)
        *to++ = T_HAS(i, p) ? conjugate(GET(t, t_at + PLACE(t, LINE(i), LINE(p))), t_is & CONJUGATE) : ZERO;
  for (uint i = side; i % R != 0; ++i) known[i] = results[i] = (row_t)(0);

  for (uint col = left; col < min(left + share, n); col += WIDTH) {
    const uint width = min(n - col, (uint)WIDTH);
    READ(known, b, in_load{{ lanes }}, GET)
    if (t_is & SUMS) { READ(results, s, SUM_LOAD, GET_SUM) }
    __local const value_t *from = packed;
    for (uint row = 0; row < side; row += R, from += R * R) {
      row_t x{% for r in range(rows) %}, c{{ r }} = (row_t)(0){% endfor %};
      for (uint p = 0; p < row; ++p, from += R) {
        x = known[p];
{% for r in range(rows) %}
        ADD(c{{ r }}, from[{{ r }}], x);
{% endfor %}
      }
{% for r in range(rows) %}
      x = known[row + {{ r }}];
      if (t_is & SOLVE) {
        x = scale_row(alpha, x) - c{{ r }};
        if (t_is & SUMS) x += results[row + {{ r }}];
        if (!(t_is & UNIT)) x = divide_row(x, from[{{ r * rows + r }}]);
        known[row + {{ r }}] = results[row + {{ r }}] = x;
      } else {
        if (t_is & SUMS) c{{ r }} += results[row + {{ r }}];
        if (t_is & UNIT) c{{ r }} += x; else ADD(c{{ r }}, from[{{ r * rows + r }}], x);
        results[row + {{ r }}] = scale_row(alpha, c{{ r }});
      }
{% for below in range(r + 1, rows) %}
      ADD(c{{ below }}, from[{{ r * rows + below }}], x);
{% endfor %}
{% endfor %}
    }
    const uint whole = WHOLE(b);
    if (b_across != 1) for (uint i = 0; i < whole; i += WIDTH) transpose(results + i, forwards < 0, false);
    for (uint i = 0; i < whole; ++i)
      out_store{{ lanes }}(results[i], b + PARTS * (b_across == 1 ? IN(b, i, 0) : SQUARE(b, i - i % WIDTH, i % WIDTH)));
    for (uint j = 0; j < width; ++j)
      for (uint i = whole; i < side; ++i) SET(b, IN(b, i, j), CELL(results, i, j));
  }
}
