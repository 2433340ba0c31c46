// A work-item takes `tile` neighbouring elements of `height` lines.
KERNEL anycl_update(GRID_ARGUMENTS, OPERANDS_ARGUMENT, VECTOR_ARGUMENT(y), FACTOR_ARGUMENT(alpha), const int tile, const int height) {
  const uint tiles = ((uint)width + tile - 1) / tile;
  const int left = TASK % tiles * tile, right = left + min(tile, width - left);
  const int top = TASK / tiles * height, bottom = top + min(height, lines - top);
  const int conj_x = !(flags & CONJ_X) != !(flags & HERMITIAN), conj_y = !(flags & CONJ_Y) != !(flags & HERMITIAN);
  for (int i = top; i < bottom; ++i) {
    __global in_t *line = a + PARTS * LINE(i);
    const int first = max(left, FIRST(i)), end = min(right, END(i));
    const value_t factor = scale(FACTOR(alpha), X(i));
    const value_t mirrored = flags & TWICE ? scale(MIRROR(FACTOR(alpha)), Y(i)) : factor;
    int j = first;
    for (; j + RUN <= end; j += RUN) {
      run_t v = GET_RUN(line, j) + mul_run(vector_run(y, y_at, y_step, j), conj_y, factor);
      if (flags & TWICE) v += mul_run(vector_run(x, x_at, x_step, j), conj_x, mirrored);
      SET_RUN(line, j, v);
    }
    for (; j < end; ++j) {
      value_t v = GET(line, j) + mul(MIRROR(Y(j)), factor);
      if (flags & TWICE) v += mul(MIRROR(X(j)), mirrored);
      SET(line, j, v);
    }
{% if complex %}
    if (flags & HERMITIAN && first <= i && i < end) line[2 * (index_t)i + 1] = 0;
{% endif %}
  }
}
