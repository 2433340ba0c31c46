KERNEL anycl_product(GRID_ARGUMENTS, OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting,
                     VECTOR_ARGUMENT(y), FACTOR_ARGUMENT(alpha), FACTOR_ARGUMENT(beta),
                     const int tile, const int slices) {
  __local value_t shares[ITEMS];
  const uint group = GROUP_ID, tiles = all_groups / slices;
  const int slice = group / tiles, top = group % tiles * tile, k = get_local_id(0);
  value_t total = sum_tile(OPERANDS, parts, count, waiting, top, count, 31 - clz(tile), 0, INT_MAX, slice, slices, shares);
  if (k < tile && top + k < count) {
    if (slice == 0) total += diagonal_term(OPERANDS, top + k);
    if (flags & TO_PARTS) PART(slice, top + k) = total;
    else put(y, y_at, y_step, top + k, total, FACTOR(alpha), FACTOR(beta));
  }
}
