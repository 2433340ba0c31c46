{# What the level-3 kernels share. #}
{% include "field.cl" %}

{% for name, bit in flags %}
#define {{ name }} {{ bit }}
{% endfor %}
#define ITEMS {{ items }}
#define ZERO ((value_t)(0))

// A matrix, or a batch, with its flags. With LOWER or UPPER, only that half of it exists.
#define MATRIX_ARGUMENT(type, x) __global type *x, const index_t x##_at, \
  const index_t x##_down, const index_t x##_across, const index_t x##_step, const int x##_is
#define PLACE(x, i, j) ((index_t)(i) * x##_down + (index_t)(j) * x##_across)
#define MISSING(is, i, j) ((is) & LOWER ? (i) < (j) : (is) & UPPER ? (i) > (j) : false)
// As GET, for an array of sums.
#define GET_SUM(p, i) {{ "vload2(i, p)" if complex else "(p)[i]" }}
