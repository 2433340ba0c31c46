KERNEL anycl_product(GRID_ARGUMENTS, OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting,
                     VECTOR_ARGUMENT(y), FACTOR_ARGUMENT(alpha), FACTOR_ARGUMENT(beta),
                     const int tile, const int slices) {
  value_t sums[{{ tile }}] __attribute__((aligned(64)));
  const int slice = TASK % slices, top = TASK / slices * tile, bottom = min(top + tile, count);
  sum_tile(OPERANDS, parts, count, waiting, top, bottom, 0, INT_MAX, slice, slices, sums);
  if (slice == 0 && flags & (UNIT | SYMMETRIC))
    for (int o = top; o < bottom; ++o) sums[o - top] += diagonal_term(OPERANDS, o);
  if (flags & TO_PARTS)
    for (int o = top; o < bottom; ++o) PART(slice, o) = sums[o - top];
  else
    for (int o = top; o < bottom; ++o) put(y, y_at, y_step, o, sums[o - top], FACTOR(alpha), FACTOR(beta));
}
