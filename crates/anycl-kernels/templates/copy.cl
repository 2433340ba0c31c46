{% set staged = p.transpose and not p.solo %}
{% include "grid.cl" %}
typedef {{ "ulong" if wide else "uint" }} index_t;
typedef {{ {2: "ushort", 4: "uint", 8: "uint2"}[p.bytes] }} bits_t;

#define TILE 32
#define SOURCE(row, col) from[{{ "(col) * from_ld + (row)" if p.transpose else "(row) * from_ld + (col)" }}]
{% if p.convert != "none" %}

// Rounds to nearest, but never up to infinity, and keeps a NaN a NaN.
uint tf32(uint bits) {
  const uint size = bits & 0x7fffffffu;
  return (size > 0x7f800000u ? bits | 0x400000u : size >= 0x7f7ff000u ? bits : bits + 0x1000u) & 0xffffe000u;
}
{% endif %}

void put(__global bits_t *line, int col, int cols, bits_t bits) {
{% if p.convert == "split_tf32" %}
  // An infinity or a NaN becomes 1 with its sign, plus itself. The three products then hold no
  // infinity times zero that the true product does not.
  const bool finite = (bits & 0x7fffffffu) < 0x7f800000u;
  const uint high = finite ? tf32(bits) : (bits & 0x80000000u) | 0x3f800000u;
  line += (index_t)(col / TILE) * 2 * TILE + col % TILE;
  line[0] = high;
  line[TILE] = tf32(as_uint(as_float(bits) - as_float(high)));
{% else %}
  if (col < cols) line[col] = {{ "tf32(bits)" if p.convert == "tf32" else "bits" }};
{% endif %}
}

__kernel void anycl_copy(GRID_ARGUMENTS, const int rows, const int cols,
    __global const bits_t *restrict from, const index_t from_at, const index_t from_ld, const index_t from_step,
    __global bits_t *restrict to, const index_t to_at, const index_t to_ld, const index_t to_step) {
{% if staged %}
  __local bits_t tile[TILE][TILE + 1];
{% endif %}
  const uint across = (cols + TILE - 1) / TILE, down = (rows + TILE - 1) / TILE, group = GROUP_ID;
  const int top = group / across % down * TILE, left = group % across * TILE;
  from += from_at + group / across / down * from_step;
  to += to_at + group / across / down * to_step;
#define READ(row, col) ((row) < rows && (col) < cols ? SOURCE(row, col) : (bits_t)(0))
{% if p.solo %}
  for (int row = top; row < min(top + TILE, rows); ++row)
    for (int col = left; col < left + TILE; ++col) put(to + row * to_ld, col, cols, READ(row, col));
{% else %}
  const int x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;
{% if staged %}
{% for i in range(0, 32, 4) %}
  tile[x][y + {{ i }}] = READ(top + x, left + y + {{ i }});
{% endfor %}
  barrier(CLK_LOCAL_MEM_FENCE);
{% endif %}
{% for i in range(0, 32, 4) %}
  const bits_t v{{ i }} = {{ "tile[y + " ~ i ~ "][x]" if staged else "READ(top + y + " ~ i ~ ", left + x)" }};
{% endfor %}
{% for i in range(0, 32, 4) %}
  if (top + y + {{ i }} < rows) put(to + (top + y + {{ i }}) * to_ld, left + x, cols, v{{ i }});
{% endfor %}
{% endif %}
}
