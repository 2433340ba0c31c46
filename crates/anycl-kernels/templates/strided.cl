{# Copies elements between two layouts of any strides. The last axis varies fastest. #}
{% include "grid.cl" %}
typedef {{ "ulong" if p.wide else "uint" }} index_t;
typedef {{ {1: "uchar", 2: "ushort", 4: "uint"}[word] }} word_t;
#define WORDS {{ p.bytes // word }}
#define AXIS(a) const index_t size##a, const index_t from_stride##a, const index_t to_stride##a

// A work-item takes `run` neighbours along the last axis, which is the first in the arguments.
__kernel void anycl_strided(GRID_ARGUMENTS, const index_t runs, const index_t run,
    __global const word_t *from, index_t from_at, __global word_t *to, index_t to_at
    {%- for a in range(axes) %}, AXIS({{ a }}){% endfor %}) {
  index_t rest = GLOBAL_ID;
  if (rest >= runs) return;
  const index_t across = (size0 + run - 1) / run, first = rest % across * run;
  rest /= across;
{% for a in range(1, axes) %}
  if (size{{ a }} > 1) {
    const index_t at = rest % size{{ a }};
    from_at += at * from_stride{{ a }}, to_at += at * to_stride{{ a }}, rest /= size{{ a }};
  }
{% endfor %}
  for (index_t i = first; i < min(first + run, size0); ++i)
    for (int w = 0; w < WORDS; ++w)
      to[(to_at + i * to_stride0) * WORDS + w] = from[(from_at + i * from_stride0) * WORDS + w];
}
