{% set rows = 4 if complex else 8 %}
// The lines that are streamed together.
#define ROWS {{ rows }}
#define GET_SUMS(k) vload{{ width }}(0, (sum1 *)(sums + (k)))
#define SET_SUMS(k, v) vstore{{ width }}(v, 0, (sum1 *)(sums + (k)))

{% if complex %}
// The four real products are summed apart, so that conjugates cost nothing until the end.
#define NEW_DOT(d) run_t d = (run_t)(0), d##_crossed = (run_t)(0)
#define ADD_DOT(d, a, x) d += (a) * (x), d##_crossed += (a) * SWAP(x)
#define END_DOT(d) end_dot(d, d##_crossed, flags)
value_t end_dot(const run_t straight, const run_t crossed, const int flags) {
{% for name in ["straight", "crossed"] %}
  const value_t {{ name }}_sum = {% for e in range(run) %}{{ name }}{{ part(width, 2 * e) ~ part(width, 2 * e + 1)[2:] }}{{ ";" if loop.last else " + " }}{% endfor %}

{% endfor %}
  const sum1 of_a = flags & CONJ_ALONG ? -1 : 1, of_x = flags & CONJ_X ? -1 : 1;
  return (value_t)(straight_sum.x - of_a * of_x * straight_sum.y, of_x * crossed_sum.x + of_a * crossed_sum.y);
}
{% else %}
#define NEW_DOT(d) run_t d = (run_t)(0)
#define ADD_DOT(d, a, x) d += (a) * (x)
value_t END_DOT(const run_t v{{ width }}) {
{% for half in [8, 4, 2] if half < width %}
  const {{ "double" if input == "f64" else "float" }}{{ half }} v{{ half }} = v{{ 2 * half }}.lo + v{{ 2 * half }}.hi;
{% endfor %}
  return v2.x + v2.y;
}
{% endif %}

// The sum of the products of line i with x, over what it holds of the elements from j up to `to`.
value_t dot_line(OPERANDS_ARGUMENT, const int i, int j, const int to) {
  const int end = min(to, END(i));
  __global const in_t *line = a + PARTS * LINE(i);
  value_t total = (value_t)(0);
  j = max(j, FIRST(i));
  if (j + RUN <= end) {
    NEW_DOT(d);
    for (; j + RUN <= end; j += RUN) {
      const run_t of_a = GET_RUN(line, j), of_x = vector_run(x, x_at, x_step, j);
      ADD_DOT(d, of_a, of_x);
    }
    total = END_DOT(d);
  }
  for (; j < end; ++j) total += mul(conjugate(GET(line, j), flags & CONJ_ALONG), X(j));
  return total;
}

// Adds x[i] times the same part of line i to the sums, which begin with that of element `top`.
void add_line(OPERANDS_ARGUMENT, const int i, int j, const int to, value_t *sums, const int top) {
  const int end = min(to, END(i));
  __global const in_t *line = a + PARTS * LINE(i);
  const value_t factor = X(i);
  for (j = max(j, FIRST(i)); j + RUN <= end; j += RUN)
    SET_SUMS(j - top, GET_SUMS(j - top) + mul_run(GET_RUN(line, j), flags & CONJ_ACROSS, factor));
  for (; j < end; ++j) sums[j - top] += mul(conjugate(GET(line, j), flags & CONJ_ACROSS), factor);
}

// Takes lines `first` up to `end`, and their elements `from` up to `to`. The runs that ROWS lines
// all hold are streamed together while the next lines are fetched, and what is left goes line by line.
{% for way in ["along", "across"] %}
void {{ way }}(OPERANDS_ARGUMENT, const int first, const int end, const int from, const int to, value_t *sums) {
  for (int i = first; i < end; i += ROWS) {
    const int rows = min(ROWS, end - i), start = max(from, FIRST(i + rows - 1)), stop = min(to, END(i));
    int j = start;
    if (rows == ROWS && j + RUN <= stop) {
      const index_t next = LINE(i + ROWS) - LINE(i);
{% for r in range(rows) %}
      __global const in_t *line{{ r }} = a + PARTS * LINE(i + {{ r }});
      {{ "NEW_DOT(d" ~ r ~ ")" if way == "along" else "const value_t x" ~ r ~ " = X(i + " ~ r ~ ")" }};
{% endfor %}
      for (; j + RUN <= stop; j += RUN) {
        run_t v = {{ "vector_run(x, x_at, x_step, j)" if way == "along" else "GET_SUMS(j - from)" }};
{% for r in range(rows) %}
        PREFETCH(line{{ r }} + PARTS * (next + j));
        const run_t a{{ r }} = GET_RUN(line{{ r }}, j);
{% if way == "along" %}
        ADD_DOT(d{{ r }}, a{{ r }}, v);
{% else %}
        v += mul_run(a{{ r }}, flags & CONJ_ACROSS, x{{ r }});
{% endif %}
{% endfor %}
{% if way == "across" %}
        SET_SUMS(j - from, v);
{% endif %}
      }
{% for r in range(rows) if way == "along" %}
      sums[i - first + {{ r }}] += END_DOT(d{{ r }});
{% endfor %}
      if (start == from && j == to) continue;
    }
    for (int r = i; r < i + rows; ++r) {
{% if way == "along" %}
      if (j > start) sums[r - first] += dot_line(OPERANDS, r, from, start);
      sums[r - first] += dot_line(OPERANDS, r, j > start ? j : from, to);
{% else %}
      if (j > start) add_line(OPERANDS, r, from, start, sums, from);
      add_line(OPERANDS, r, j > start ? j : from, to, sums, from);
{% endif %}
    }
  }
}

{% endfor %}
// One of `slices` like parts of a range, in whole runs and groups of rows.
int2 cut(const int from, const int to, const int slice, const int slices) {
  const uint all = max(to - from, 0), each = ((all + slices - 1) / slices + 15) & ~15u;
  return (int2)(from + min(all, slice * each), from + min(all, (slice + 1) * each));
}

// Sums one slice of the terms `from` up to `to` of the outputs `top` up to `bottom`, and `waiting`
// rows of parts.
void sum_tile(OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting,
              const int top, const int bottom, const int from, const int to,
              const int slice, const int slices, value_t *sums) {
  for (int o = top; o < bottom; ++o) sums[o - top] = (value_t)(0);
  for (int row = 0; row < waiting; ++row)
    for (int o = top; o < bottom; ++o) sums[o - top] += PART(row, o);
  if (flags & ALONG) {
    const int2 terms = cut(max(from, FIRST(top)), min(to, END(bottom - 1)), slice, slices);
    along(OPERANDS, top, bottom, terms.x, terms.y, sums);
  }
  if (flags & ACROSS) {
    const int2 terms = cut(max(from, FIRST_LINE(top)), min(to, END_LINE(bottom - 1)), slice, slices);
    across(OPERANDS, terms.x, terms.y, top, bottom, sums);
  }
}

