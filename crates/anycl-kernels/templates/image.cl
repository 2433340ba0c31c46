{% include "types.cl" %}

// Each work-item writes one pixel. The image's x stands for two axes of the operand, and its y for
// three, from the innermost. Each axis has a size and a stride, except that the outermost of each
// side needs no size. A row of the image holds `length` elements, and then zeros.
__kernel void anycl_to_image(GRID_ARGUMENTS, const uint width, const uint height, const uint length,
    const uint x_size0, const uint y_size0, const uint y_size1,
    __global const in_t *restrict from, const index_t from_at, const index_t x_stride0, const index_t x_stride1,
    const index_t y_stride0, const index_t y_stride1, const index_t y_stride2, __write_only image2d_t to) {
  const uint at = GLOBAL_ID, x = at % width, y = at / width, outer = y / y_size0;
  if (y >= height) return;
  from += from_at + x % x_size0 * x_stride0 + x / x_size0 * x_stride1
      + y % y_size0 * y_stride0 + outer % y_size1 * y_stride1 + outer / y_size1 * y_stride2;
  float4 pixel = 0;
{% for e in range(4) %}
  if (4 * x + {{ e }} < length) pixel.s{{ e }} = in_load1(from + {{ e }});
{% endfor %}
  write_imagef(to, (int2)(x, y), pixel);
}
