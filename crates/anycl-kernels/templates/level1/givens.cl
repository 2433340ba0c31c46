{% include "field.cl" %}

{% if modified %}
#define GAMMA ((sum1)(4096))
#define SQUARED (GAMMA * GAMMA)

// Brings a weight within a factor of SQUARED of 1, and gives the factor that its row makes up for it with.
sum1 rescale(sum1 *d) {
  sum1 factor = 1;
  if (*d == 0 || !isfinite(*d)) return factor;
  for (; fabs(*d) <= 1 / SQUARED; factor *= 1 / GAMMA) *d *= SQUARED;
  for (; fabs(*d) >= SQUARED; factor *= GAMMA) *d *= 1 / SQUARED;
  return factor;
}

__kernel void anycl_givens(GRID_ARGUMENTS, VECTOR_ARGUMENT(d1), VECTOR_ARGUMENT(d2), VECTOR_ARGUMENT(x1), VECTOR_ARGUMENT(y1), VECTOR_ARGUMENT(h)) {
  sum1 u = GET(d1, d1_at), v = GET(d2, d2_at), x = GET(x1, x1_at);
  const sum1 y = GET(y1, y1_at), p1 = u * x, p2 = v * y, q1 = p1 * x, q2 = p2 * y;
  if (!(u < 0) && p2 == 0) {
    SET(h, AT(h, 0), (sum1)(-2));
    return;
  }
  sum1 form, h11 = 1, h21 = -1, h12 = 1, h22 = 1, growth;
  bool possible = !(u < 0);
  if (fabs(q1) > fabs(q2)) {
    form = 0, h21 = -y / x, h12 = p2 / p1;
    growth = 1 - h12 * h21;
    possible = possible && growth > 0;
  } else {
    form = 1, h11 = p1 / p2, h22 = x / y;
    growth = 1 + h11 * h22;
    possible = possible && !(q2 < 0);
    const sum1 t = u;
    u = v, v = t, x = y;
  }
  u /= growth, v /= growth, x *= growth;
  if (!possible) form = -1, u = v = x = h11 = h21 = h12 = h22 = 0;
  const sum1 upper = rescale(&u), lower = rescale(&v);
  if (upper != 1 || lower != 1) form = -1;
  SET(d1, d1_at, u);
  SET(d2, d2_at, v);
  SET(x1, x1_at, x * upper);
  SET(h, AT(h, 0), form);
  // The numbers that the first one implies are not written.
  if (form != 0) {
    SET(h, AT(h, 1), h11 * upper);
    SET(h, AT(h, 4), h22 * lower);
  }
  if (form != 1) {
    SET(h, AT(h, 2), h21 * lower);
    SET(h, AT(h, 3), h12 * upper);
  }
}
{% else %}
__kernel void anycl_givens(GRID_ARGUMENTS, VECTOR_ARGUMENT(a), VECTOR_ARGUMENT(b), VECTOR_ARGUMENT(c), VECTOR_ARGUMENT(s)) {
  value_t f = GET(a, a_at), g = GET(b, b_at), r = f, sine = 0;
  sum1 cosine = 1;
  if (!is_zero(g)) {
    // Some devices divide by multiplying with a reciprocal, which a large divisor does not have.
    const value_t sizes = fmax(fabs(f), fabs(g));
    const sum1 size = {{ "fmax(sizes.x, sizes.y)" if complex else "sizes" }};
    const sum1 down = size > 0x1p64f ? 0x1p-32f : 1, up = size > 0x1p64f ? 0x1p32f : 1;
    f *= down, g *= down;
{% if complex %}
    const sum1 length = hypot(f.x, f.y), norm = hypot(length, hypot(g.x, g.y));
    const value_t sign = length == 0 ? from_real(1) : f / length;
    cosine = length / norm, sine = mul(sign, conjugate(g / norm, 1)), r = sign * norm * up;
{% else %}
    const sum1 norm = copysign(hypot(f, g), fabs(f) > fabs(g) ? f : g);
    cosine = f == 0 ? 0 : f / norm, sine = f == 0 ? 1 : g / norm, r = norm * up;
{% endif %}
  }
  SET(a, a_at, r);
{% if not complex %}
  // One number from which the cosine and the sine can be had again.
  SET(b, b_at, g == 0 || fabs(f) > fabs(g) ? sine : cosine == 0 ? 1 : 1 / cosine);
{% endif %}
  out_store1(cosine, c + c_at);
  SET(s, s_at, sine);
}
{% endif %}
