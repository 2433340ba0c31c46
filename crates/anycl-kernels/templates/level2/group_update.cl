// A group takes `tile` neighbouring elements of several lines. Each work-item loads all of its
// elements before it stores one, so that the loads overlap.
KERNEL anycl_update(GRID_ARGUMENTS, OPERANDS_ARGUMENT, VECTOR_ARGUMENT(y), FACTOR_ARGUMENT(alpha), const int tile, const int height) {
  const uint group = GROUP_ID, tiles = (uint)(width + tile - 1) / tile;
  const int id = get_local_id(0), shift = 31 - clz(tile), apart = ITEMS >> shift;
  const int j = group % tiles * tile + (id & (tile - 1)), top = group / tiles * height + (id >> shift);
  if (j >= width) return;
  const int first = FIRST_LINE(j), end = END_LINE(j);
  if (top >= end || top + height <= first) return;
  index_t in_a = LINE(top) + j, jump = LINE(top + apart) - LINE(top), in_x = AT(x, top);
  const index_t bend = (index_t)curve * apart * apart, x_jump = apart * x_step;
{% for r in range(update_lines) %}
  const int i{{ r }} = top + {{ r }} * apart;
  const bool has{{ r }} = i{{ r }} >= first && i{{ r }} < end;
  const index_t at{{ r }} = in_a;
  value_t v{{ r }} = has{{ r }} ? GET(a, at{{ r }}) : (value_t)(0);
  const value_t x{{ r }} = has{{ r }} ? conjugate(GET(x, in_x), flags & CONJ_X) : (value_t)(0);
  in_a += jump, jump += bend, in_x += x_jump;
{% endfor %}
  const value_t factor = scale(FACTOR(alpha), MIRROR(Y(j)));
{% for r in range(update_lines) %}
  v{{ r }} += mul(x{{ r }}, factor);
{% endfor %}
  if (flags & TWICE) {
    const value_t mirrored = MIRROR(scale(FACTOR(alpha), X(j)));
{% for r in range(update_lines) %}
    if (has{{ r }}) v{{ r }} += mul(Y(i{{ r }}), mirrored);
{% endfor %}
  }
{% for r in range(update_lines) %}
  if (flags & HERMITIAN && i{{ r }} == j) v{{ r }} = from_real(real_part(v{{ r }}));
  if (has{{ r }}) SET(a, at{{ r }}, v{{ r }});
{% endfor %}
}
