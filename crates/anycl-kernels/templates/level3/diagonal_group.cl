{% set across = width // cols %}
{% set tall = [items, rows] | min %}
{% set each = side * width // items %}

#define WIDTH {{ width }}
// T is kept in squares of R rows, with a gap that sets neighbouring rows of squares in other banks.
#define SQUARE(i, p) (packed + ((i) / R * ((i) / R + 1) / 2 + (p) / R) * (R * R + 4))
{# Each of a work-item's sums loses or gains the terms of R known rows. #}
{% macro accumulate() %}
      __local const value_t *square = SQUARE(row, done);
{% for q in range(rows) %}
      const value_t {% for c in range(cols) %}y{{ q }}_{{ c }} = known[done + {{ q }}][lane + {{ c * across }}]{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{% for r in range(rows) %}
{% for c in range(cols) %}
     {% for q in range(rows) %} c{{ r }}_{{ c }} {{ "-" if solve else "+" }}= mul(square[{{ r * rows + q }}], y{{ q }}_{{ c }});{% endfor %}

{% endfor %}
{% endfor %}
{% endmacro %}

{% if solve %}
{% set far = "0x1p512" if input == "f64" else "0x1p64f" %}
// A solve waits for one division after another, so all that depends on the divisor d alone is done
// ahead: x / d is x `turn` / `by`, where `by` is real, and its inverse is a normal number.
typedef struct { value_t turn; sum1 by, inverse; } divisor_t;

divisor_t prepare(value_t d) {
  const sum1 size = {{ "fmax(fabs(d.x), fabs(d.y))" if complex else "fabs(d)" }};
  const sum1 shift = size > {{ far }} ? (sum1)(0.0625f) : size < 1 / {{ far }} ? {{ far }} : (sum1)(1);
  d *= shift;
  divisor_t ready;
{% if complex %}
  // As in `divide`.
  const bool steep = fabs(d.x) < fabs(d.y);
  const sum1 ratio = steep ? d.x / d.y : d.y / d.x;
  ready.turn = shift * (value_t)(steep ? ratio : 1, steep ? -1 : -ratio);
  ready.by = steep ? d.y + d.x * ratio : d.x + d.y * ratio;
{% else %}
  ready.turn = shift;
  ready.by = d;
{% endif %}
  ready.inverse = 1 / ready.by;
  return ready;
}

// The remainder corrects the rounding of the inverse, unless there is an infinity.
value_t quotient(value_t x, __local const divisor_t *d) {
  x = mul(x, d->turn);
  const value_t rough = x * d->inverse, fine = rough + (x - rough * d->by) * d->inverse;
  return isfinite(fine) ? fine : rough;
}

{% endif %}
// A work-group keeps the block of T in local memory, and takes strips of B through it. A work-item
// sums R rows of a strip's columns.
__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void anycl_diagonal(GRID_ARGUMENTS, DIAGONAL_ARGUMENTS) {
  __local value_t packed[SIDE / R * (SIDE / R + 1) / 2 * (R * R + 4)] __attribute__((aligned(16)));
  __local value_t known[SIDE][WIDTH + 1];
{% if solve %}
  __local divisor_t divisors[SIDE];
{% endif %}
  LOCATE;
  const uint id = get_local_id(0), lane = id % {{ across }}, row = id / {{ across }} * R;

  // Neighbours read neighbouring elements, whichever way a matrix lies, with many loads under way.
  const uint t_row = t_across == 1 ? id / {{ items // tall }} : id % {{ tall }};
  const uint t_col = t_across == 1 ? id % {{ items // tall }} : id / {{ tall }};
  const index_t t_first = t_at + PLACE(t, LINE(t_row), LINE(t_col));
  const index_t t_below = forwards * t_down, t_beside = forwards * t_across;
{% for some in passes %}
  {
{% for i, p in some %}
    value_t t{{ loop.index0 }} = ZERO;
    if (T_HAS(t_row + {{ i }}, t_col + {{ p }})) t{{ loop.index0 }} = GET(t, t_first + {{ i }} * t_below + {{ p }} * t_beside);
{% endfor %}
{% for i, p in some %}
    if (t_col + {{ p }} < {{ i - i % rows + rows }})
      SQUARE({{ i }}, t_col + {{ p }})[(t_row + {{ i % rows }}) * R + (t_col + {{ p }}) % R] = conjugate(t{{ loop.index0 }}, t_is & CONJUGATE);
{% endfor %}
  }
{% endfor %}
{% if solve %}
  for (uint i = id; i < SIDE; i += ITEMS) {
    value_t d = from_real((sum1)(1));
    if (T_HAS(i, i)) d = conjugate(GET(t, t_at + PLACE(t, LINE(i), LINE(i))), t_is & CONJUGATE);
    divisors[i] = prepare(d);
  }
{% endif %}

  // The cells of a strip that this work-item loads and stores.
  const bool by_rows = b_across == 1 || ITEMS < SIDE;
  const uint cell_row = by_rows ? id / WIDTH : id % SIDE, rows_on = by_rows ? ITEMS / WIDTH : 0;
  const uint cell_col = by_rows ? id % WIDTH : id / SIDE, cols_on = by_rows ? 0 : ITEMS / SIDE;
  __local value_t *cell = &known[cell_row][cell_col];
#define CELL(e) cell[(e) * (rows_on * (WIDTH + 1) + cols_on)]
#define HAS(e) ((e) < cells)
#define IN(x, e) (x##_at + PLACE(x, LINE(cell_row), col + cell_col) + (e) * (forwards * x##_down * rows_on + x##_across * cols_on))
  for (uint col = left; col < min(left + share, n); col += WIDTH) {
    const int rows_left = side - cell_row, cols_left = min(n - col, (uint)WIDTH) - cell_col;
    const int cells = rows_left <= 0 || cols_left <= 0 ? 0 : by_rows ? (rows_left - 1) / (ITEMS / WIDTH) + 1
                    : (cols_left - 1) / max(ITEMS / SIDE, 1) + 1;
{% for e in range(each) %}
    value_t x{{ e }} = ZERO, s{{ e }} = ZERO;
    if (HAS({{ e }})) x{{ e }} = GET(b, IN(b, {{ e }}));
{% if solve %}
    if (HAS({{ e }}) && (t_is & SUMS)) s{{ e }} = GET_SUM(s, IN(s, {{ e }}));
{% endif %}
{% endfor %}
{% for e in range(each) %}
    CELL({{ e }}) = {{ "scale(alpha, x" ~ e ~ ") + s" ~ e if solve else "x" ~ e }};
{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);

    __local const value_t *corner = SQUARE(row, row);
#define MINE(r, c) known[row + r][lane + c * {{ across }}]
{% for r in range(rows) %}
    value_t {% for c in range(cols) %}c{{ r }}_{{ c }} = {{ "MINE(" ~ r ~ ", " ~ c ~ ")" if solve else "ZERO" }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
{% if solve %}
    // In each round the owners of the next R rows finish them, and those below subtract their share.
    for (uint done = 0; done < side; done += R) {
      if (row == done) {
{# A unit diagonal has divisors of 1. They cost less than a branch, but spoil a complex infinity. #}
{% for r in range(rows) %}
{% for c in range(cols) %}
        {{ "if (!(t_is & UNIT)) " if complex else "" }}c{{ r }}_{{ c }} = quotient(c{{ r }}_{{ c }}, divisors + row + {{ r }});
       {% for below in range(r + 1, rows) %} c{{ below }}_{{ c }} -= mul(corner[{{ below * rows + r }}], c{{ r }}_{{ c }});{% endfor %}

{% endfor %}
{% endfor %}
       {% for r in range(rows) %}{% for c in range(cols) %} MINE({{ r }}, {{ c }}) = c{{ r }}_{{ c }};{% endfor %}{% endfor %}

      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (row > done) {
{{ accumulate() }}      }
    }
{% else %}
    for (uint done = 0; done < row; done += R) {
{{ accumulate() }}    }
{% for r in range(rows) %}
{% for c in range(cols) %}
    const value_t m{{ r }}_{{ c }} = MINE({{ r }}, {{ c }});
    c{{ r }}_{{ c }} += t_is & UNIT ? m{{ r }}_{{ c }} : mul(corner[{{ r * rows + r }}], m{{ r }}_{{ c }});
   {% for below in range(r + 1, rows) %} c{{ below }}_{{ c }} += mul(corner[{{ below * rows + r }}], m{{ r }}_{{ c }});{% endfor %}

{% endfor %}
{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
   {% for r in range(rows) %}{% for c in range(cols) %} MINE({{ r }}, {{ c }}) = c{{ r }}_{{ c }};{% endfor %}{% endfor %}

{% for e in range(each) %}
    if (HAS({{ e }}) && (t_is & SUMS)) s{{ e }} = GET_SUM(s, IN(s, {{ e }}));
{% endfor %}
{% endif %}
    barrier(CLK_LOCAL_MEM_FENCE);
{% for e in range(each) %}
    if (HAS({{ e }})) SET(b, IN(b, {{ e }}), {{ "CELL(" ~ e ~ ")" if solve else "scale(alpha, CELL(" ~ e ~ ") + s" ~ e ~ ")" }});
{% endfor %}
  }
}
