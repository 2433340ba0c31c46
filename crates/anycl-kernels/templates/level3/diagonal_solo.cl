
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

#define CELL(strip, i, j) ((__local value_t *)strip)[(i) * WIDTH + (j)]
#define READ(strip, x, load, get) \
  if (x##_across == 1 && width == WIDTH) { \
    for (uint i = 0; i < side; ++i) strip[i] = load(x + PARTS * (x##_at + PLACE(x, LINE(i), col))); \
  } else { \
    if (width < WIDTH) for (uint i = 0; i < side; ++i) strip[i] = (row_t)(0); \
    for (uint j = 0; j < width; ++j) \
      for (uint i = 0; i < side; ++i) CELL(strip, i, j) = get(x, x##_at + PLACE(x, LINE(i), col + j)); \
  }

// One work-item packs the block of T, R rows at a time, and takes strips of B through it.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void anycl_diagonal(DIAGONAL_ARGUMENTS) {
  __local value_t packed[SIDE * (SIDE + R) / 2];
  __local row_t known[SIDE], results[SIDE];
  LOCATE;
  __local value_t *to = packed;
  for (uint row = 0; row < side; row += R)
    for (uint p = 0; p < row + R; ++p)
      for (uint i = row; i < row + R; ++i) *to++ = T_ELEMENT(i, p);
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
    if (b_across == 1 && width == WIDTH) {
      for (uint i = 0; i < side; ++i) out_store{{ lanes }}(results[i], b + PARTS * (b_at + PLACE(b, LINE(i), col)));
    } else {
      for (uint j = 0; j < width; ++j)
        for (uint i = 0; i < side; ++i) SET(b, b_at + PLACE(b, LINE(i), col + j), CELL(results, i, j));
    }
  }
}
