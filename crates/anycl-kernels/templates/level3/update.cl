{# What the kernels that set C to alpha times something, plus beta times C, share. #}

// An element of a matrix whose missing half mirrors the other.
#define ELEMENT(get, x, origin, i, j) \
  shaped(get(x, origin + (MISSING(x##_is, i, j) ? PLACE(x, j, i) : PLACE(x, i, j))), x##_is, i, j)

value_t shaped(value_t v, int is, uint i, uint j) {
  if (is & HERMITIAN) v = i == j ? from_real(real_part(v)) : conjugate(v, MISSING(is, i, j));
  return conjugate(v, is & CONJUGATE);
}

// A list has a record for each matrix of a batch: the offsets of A, B and C, each as a low word and
// a high one, and then alpha and beta.
#define LIST_ARGUMENT __global const uint *list, const index_t list_at
#define RECORD(item) (list + list_at + (item) * (6 + sizeof(value_t) / 2))
#define LISTED_FACTOR(item, which) GET_SUM((__global const sum1 *)(RECORD(item) + 6), which)
#define ORIGIN(x, item) (x##_at + (x##_is >= LISTED ? listed_offset(RECORD(item), x##_is / LISTED - 1) : (item) * x##_step))
#define FACTORS(item) \
  const value_t alpha = c_is >= LISTED ? LISTED_FACTOR(item, 0) : FACTOR(alpha); \
  const value_t beta = c_is >= LISTED ? LISTED_FACTOR(item, 1) : FACTOR(beta)

index_t listed_offset(__global const uint *record, int operand) {
  return record[2 * operand]{{ " | (ulong)record[2 * operand + 1] << 32" if wide else "" }};
}

// Sets an element of C to v plus beta times itself.
void update(__global out_t *c, index_t at, int is, bool diagonal, value_t v, value_t beta) {
  if (!is_zero(beta)) v += scale(beta, GET(c, at));
  if (diagonal && (is & HERMITIAN)) v = from_real(real_part(v));
  SET(c, at, v);
}
