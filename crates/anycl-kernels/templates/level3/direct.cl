
#define TERM(p) mul(ELEMENT(GET, a, of_a, i, p), ELEMENT(GET, b, of_b, p, j))

// A small product in one launch, with a work-item for each element of C.
__kernel void anycl_direct(GRID_ARGUMENTS, const uint m, const uint n, const uint k, const uint elements,
    FACTOR_ARGUMENT(alpha), FACTOR_ARGUMENT(beta), LIST_ARGUMENT,
    MATRIX_ARGUMENT(const in_t, a), MATRIX_ARGUMENT(const in_t, b), MATRIX_ARGUMENT(out_t, c)) {
  const uint id = GLOBAL_ID, line = id / n, item = line / m, row = line - item * m, col = id - line * n;
  if (id >= elements || MISSING(c_is, row, col)) return;
  const index_t of_a = ORIGIN(a, item), of_b = ORIGIN(b, item);
  FACTORS(item);
  value_t total = ZERO;
  const int terms = is_zero(alpha) ? 0 : c_is & FOLDED ? 2 : 1;
  for (int term = 0; term < terms; ++term) {
    const uint i = term ? col : row, j = term ? row : col;
    value_t sum = ZERO;
    uint p = 0;
    // With no half to mirror, the terms lie in even steps, and many loads can be under way.
    if (!((a_is | b_is) & (LOWER | UPPER))) {
      index_t in_a = of_a + i * a_down, in_b = of_b + j * b_across;
      for (; p + 8 <= k; p += 8) {
{% for e in range(8) %}
        const value_t a{{ e }} = GET(a, in_a), b{{ e }} = GET(b, in_b);
        in_a += a_across, in_b += b_down;
{% endfor %}
{% for e in range(8) %}
        sum += mul(conjugate(a{{ e }}, a_is & CONJUGATE), conjugate(b{{ e }}, b_is & CONJUGATE));
{% endfor %}
      }
    }
    for (; p + 4 <= k; p += 4) sum += (TERM(p) + TERM(p + 1)) + (TERM(p + 2) + TERM(p + 3));
    for (; p < k; ++p) sum += TERM(p);
    total += conjugate(scale(alpha, sum), term && (c_is & HERMITIAN));
  }
  update(c, ORIGIN(c, item) + PLACE(c, row, col), c_is, row == col, total, beta);
}
