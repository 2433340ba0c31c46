{# The storage accessor, which mirrors `Lines` in anycl-core. #}
{% include "field.cl" %}
{% if complex and aligned %}
#undef GET
#define GET(p, i) in_loada2((p) + 2 * (index_t)(i))
{% endif %}

{% for name, bit in flags %}
#define {{ name }} {{ bit }}
{% endfor %}
#define ITEMS {{ items }}
#define KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void

// What every kernel takes first: a matrix as a run of lines, and a vector.
#define OPERANDS_ARGUMENT __global in_t *a, const index_t origin, const index_t leading, const int curve, \
    const int lines, const int width, const int below, const int above, VECTOR_ARGUMENT(x), const int flags
#define OPERANDS a, origin, leading, curve, lines, width, below, above, x, x_at, x_step, flags

// The index of element 0 of line i, which holds the elements from FIRST up to END.
#define LINE(i) (origin + (index_t)(i) * leading + (index_t)curve * (index_t)(((i) + 1) >> 1) * (index_t)((i) | 1))
#define FIRST(i) max((i) - below, 0)
#define END(i) (min((i), width - 1 - above) + above + 1)
// The lines that hold element j.
#define FIRST_LINE(j) max((j) - above, 0)
#define END_LINE(j) (min((j), lines - 1 - below) + below + 1)
#define STORED(i, j) ((i) - (j) <= below && (j) - (i) <= above)

#define X(i) conjugate(GET(x, AT(x, i)), flags & CONJ_X)

// Sums that wait between two launches: one row of `count` for each slice of the terms.
#define PART(slice, o) ((__global value_t *)parts)[(index_t)(slice) * (index_t)count + (index_t)(o)]

// The term that the diagonal gives output o, where the lines leave it out.
value_t diagonal_term(OPERANDS_ARGUMENT, const int o) {
  if (flags & UNIT) return X(o);
  if (!(flags & SYMMETRIC)) return (value_t)(0);
  const value_t element = GET(a, LINE(o) + o);
  return flags & HERMITIAN ? real_part(element) * X(o) : mul(conjugate(element, flags & CONJ_ALONG), X(o));
}

// y = alpha * total + beta * y, without reading y when beta is 0.
void put(VECTOR_ARGUMENT(y), const int o, const value_t total, const value_t alpha, const value_t beta) {
  value_t v = scale(alpha, total);
  if (!is_zero(beta)) v += scale(beta, GET(y, AT(y, o)));
  SET(y, AT(y, o), v);
}

// Element i of an update's x and y, as the line's factor and as the element's.
#define Y(i) conjugate(GET(y, AT(y, i)), flags & CONJ_Y)
#define MIRROR(v) conjugate(v, flags & HERMITIAN)

