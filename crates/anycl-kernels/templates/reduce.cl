{% include "types.cl" %}
{% from "finish.cl" import finish %}
{% if fused %}

{% include "epilogue.cl" %}
{% endif %}

// `parts` holds `slices` matrices for each of `batch` products, with rows padded to 4 elements.
__kernel void anycl_reduce(GRID_ARGUMENTS, const int m, const int n, const int batch, const int slices,
    const sum1 alpha, const sum1 beta, __global const sum1 *parts, const index_t parts_at,
    __global out_t *c, const index_t c_at, const index_t ldc, const index_t c_step{{ " EPILOGUE_ARGUMENTS" if fused else "" }}) {
  const index_t across = (n + 3) / 4, size = m * across, id = GLOBAL_ID;
  if (id >= size * batch) return;
  const index_t item = id / size, place = id - item * size, row = place / across;
  const int col = (place - row * across) * 4;

  __global const sum4 *from = (__global const sum4 *)(parts + parts_at) + item * slices * size + place;
  sum4 total = 0;
  int left = slices;
  for (; left >= 4; left -= 4, from += 4 * size)
    total += (from[0] + from[size]) + (from[2 * size] + from[3 * size]);
  for (; left > 0; --left, from += size) total += *from;
{% if fused %}
  sum4 v0_0 = total;
{{ finish(["item", "(int)row", "col"], [0], [0], 4) -}}
{% else %}
  put4(c + c_at + item * c_step + row * ldc + col, total, n - col, (c_at | ldc | c_step) % 4 == 0, alpha, beta);
{% endif %}
}
