{% include "grid.cl" %}
typedef struct { uint4 part[{{ bytes // 16 }}]; } page_t;

__kernel void anycl_table(GRID_ARGUMENTS, __global uint4 *to, const int number, const page_t page) {
  to += (size_t)number * {{ bytes // 16 }};
{# With a variable index, some compilers copy the whole argument to slow memory first. #}
{% for at in range(bytes // 16) %}
  to[{{ at }}] = page.part[{{ at }}];
{% endfor %}
}
