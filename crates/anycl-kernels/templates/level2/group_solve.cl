#define BLOCK {{ block }}

// Substitution, in place. The lines leave out the diagonal, and the parts hold what the unknowns of
// earlier launches contribute. For each block the whole group sums what the unknowns so far
// contribute, and then each unknown has a work-item.
KERNEL anycl_solve(GRID_ARGUMENTS, OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting) {
  __local value_t shares[ITEMS], square[BLOCK][BLOCK + 1], solved[BLOCK];
  const int id = get_local_id(0), conj = flags & (CONJ_ALONG | CONJ_ACROSS);
  for (int done = 0; done < count; done += BLOCK) {
    const int size = min(BLOCK, count - done), top = flags & BACKWARD ? count - done - size : done;
    for (int e = id; e < BLOCK * BLOCK; e += ITEMS) {
      const int i = e / BLOCK, j = e % BLOCK;
      if (i < size && j < size && STORED(i, j)) square[i][j] = conjugate(GET(a, LINE(top + i) + top + j), conj);
    }
    value_t rest = (value_t)(0), pivot = (value_t)(0);
    if (id < size) {
      rest = X(top + id);
      if (!(flags & UNIT)) pivot = conjugate(GET(a, LINE(top + id) + top + id), conj);
    }
    const int from = flags & BACKWARD ? count - done : 0;
    rest -= sum_tile(OPERANDS, parts, count, waiting, top, top + size, 31 - clz(BLOCK), from, from + done, 0, 1, shares);

    for (int step = 0; step < size; ++step) {
      const int k = flags & BACKWARD ? size - 1 - step : step;
      if (id == k) solved[k] = flags & UNIT ? rest : divide(rest, pivot);
      barrier(CLK_LOCAL_MEM_FENCE);
      const int i = flags & ALONG ? id : k, j = flags & ALONG ? k : id;
      if (id < size && STORED(i, j)) rest -= mul(square[i][j], solved[k]);
    }
    if (id < size) SET(x, AT(x, top + id), solved[id]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
