#define BLOCK {{ block }}

// Substitution, in place. The lines leave out the diagonal, and the parts hold what the unknowns of
// earlier launches contribute.
KERNEL anycl_solve(GRID_ARGUMENTS, OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting) {
  value_t sums[BLOCK] __attribute__((aligned(64)));
  for (int done = 0; done < count; done += BLOCK) {
    const int size = min(BLOCK, count - done), top = flags & BACKWARD ? count - done - size : done;
    const int from = flags & BACKWARD ? count - done : 0;
    sum_tile(OPERANDS, parts, count, waiting, top, top + size, from, from + done, 0, 1, sums);
    for (int step = 0; step < size; ++step) {
      const int o = top + (flags & BACKWARD ? size - 1 - step : step);
      value_t v = X(o) - sums[o - top];
      if (flags & ALONG) v -= dot_line(OPERANDS, o, top, top + size);
      if (!(flags & UNIT)) v = divide(v, conjugate(GET(a, LINE(o) + o), flags & (CONJ_ALONG | CONJ_ACROSS)));
      SET(x, AT(x, o), v);
      if (flags & ACROSS) add_line(OPERANDS, o, top, top + size, sums, top);
    }
  }
}
