{# Arithmetic that reads the same for real and complex elements. A pointer is to `in_t`, the type
   of one part, and an index counts whole elements. #}
{% include "types.cl" %}

#define PARTS {{ 2 if complex else 1 }}
typedef sum{{ 2 if complex else 1 }} value_t;
#define GET(p, i) in_load{{ 2 if complex else 1 }}((p) + PARTS * (index_t)(i))
#define SET(p, i, v) out_store{{ 2 if complex else 1 }}(v, (p) + PARTS * (index_t)(i))

// A vector argument, and the index of its element i. A negative step wraps around.
#define VECTOR_ARGUMENT(x) __global in_t *x, const index_t x##_at, const index_t x##_step
#define AT(x, i) (x##_at + (index_t)(i) * x##_step)

{% if complex %}
// An argument such as alpha, and its value.
#define FACTOR_ARGUMENT(x) const sum1 x##_re, const sum1 x##_im
#define FACTOR(x) ((value_t)(x##_re, x##_im))
value_t mul(value_t a, value_t b) { return (value_t)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
// As `mul`, but a real factor keeps the parts apart, so that an infinity in one makes no NaN in the other.
value_t scale(value_t factor, value_t v) { return factor.y == 0 ? factor.x * v : mul(factor, v); }
value_t conjugate(value_t a, int wanted) { return (value_t)(a.x, wanted ? -a.y : a.y); }
value_t from_real(sum1 a) { return (value_t)(a, (sum1)(0)); }
sum1 real_part(value_t a) { return a.x; }
bool is_zero(value_t a) { return a.x == 0 && a.y == 0; }

// Smith's method, which squares nothing and so overflows only with the quotient.
value_t divide(value_t a, value_t b) {
  if (fabs(b.x) < fabs(b.y)) {
    a = (value_t)(a.y, -a.x);
    b = (value_t)(b.y, -b.x);
  }
  const sum1 ratio = b.y / b.x;
  return (value_t)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
{% else %}
// An argument such as alpha, and its value.
#define FACTOR_ARGUMENT(x) const sum1 x##_re
#define FACTOR(x) (x##_re)
#define mul(a, b) ((a) * (b))
#define scale mul
#define conjugate(a, wanted) (a)
#define from_real(a) (a)
#define real_part(a) (a)
#define is_zero(a) ((a) == 0)
#define divide(a, b) ((a) / (b))
{% endif %}
