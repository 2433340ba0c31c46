{% set unroll = 8 if complex else 16 %}
// One lane's share of output o: the terms from `from` up to `to` whose number is `lane` modulo
// `lanes`. So neighbouring outputs read the same line together, wherever their terms begin.
{% for way, first, end in [("along", "FIRST", "END"), ("across", "FIRST_LINE", "END_LINE")] %}
value_t {{ way }}(OPERANDS_ARGUMENT, const int o, const int from, const int to, const uint lane, const uint lanes) {
  const uint first = max(from, {{ first }}(o)), end = clamp({{ end }}(o), 0, to);
  uint p = first + (lane + lanes - first % lanes) % lanes;
  index_t in_x = AT(x, p);
  const index_t x_jump = lanes * x_step;
{% if way == "along" %}
  index_t in_a = LINE(o) + p;
#define NEXT in_x += x_jump, in_a += lanes
{% else %}
  index_t in_a = LINE(p) + o, jump = LINE(p + lanes) - LINE(p);
  const index_t bend = (index_t)curve * lanes * lanes;
#define NEXT in_x += x_jump, in_a += jump, jump += bend
{% endif %}
#define TERM(a, x) mul(conjugate(a, flags & CONJ_{{ way | upper }}), conjugate(x, flags & CONJ_X))
  value_t total = (value_t)(0);
{% for u in range(unroll) %}
  value_t a{{ u }} = (value_t)(0), x{{ u }} = (value_t)(0);
{% endfor %}
  // Terms are summed a round after they are loaded, so that all of a round's loads are under way at once.
#pragma unroll 1
  for (; p < end; p += {{ unroll }} * lanes) {
{% for u in range(unroll) %}
    total += TERM(a{{ u }}, x{{ u }});
    a{{ u }} = x{{ u }} = (value_t)(0);
    if (p + {{ u }} * lanes < end) a{{ u }} = GET(a, in_a), x{{ u }} = GET(x, in_x);
    NEXT;
{% endfor %}
  }
{% for u in range(unroll) %}
  total += TERM(a{{ u }}, x{{ u }});
{% endfor %}
  return total;
#undef NEXT
#undef TERM
}

{% endfor %}
// The whole group sums one slice of the terms of the 2^`shift` outputs from `top` on, as far as
// `bottom`, and `waiting` rows of parts. Work-item k gets the sum of output top + k.
value_t sum_tile(OPERANDS_ARGUMENT, __global sum1 *parts, const int count, const int waiting,
                 const int top, const int bottom, const int shift, const int from, const int to,
                 const int slice, const int slices, __local value_t *shares) {
  const int id = get_local_id(0), tile = 1 << shift, lanes = ITEMS >> shift;
  const int lane_shift = 31 - clz(ITEMS) - shift;
  int k = id >> lane_shift, lane = id & (lanes - 1);
  value_t total = (value_t)(0);
{% if can_along %}
  if (flags & ALONG && top + k < bottom) total = along(OPERANDS, top + k, from, to, slice * lanes + lane, slices * lanes);
{% endif %}
  shares[lane * tile + k] = total;

  k = id & (tile - 1), lane = id >> shift;
  total = (value_t)(0);
  if (top + k < bottom) {
{% if can_across %}
    if (flags & ACROSS) total = across(OPERANDS, top + k, from, to, slice * lanes + lane, slices * lanes);
{% endif %}
    for (int row = lane; row < waiting; row += lanes) total += PART(row, top + k);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  shares[id] += total;
  for (int gap = ITEMS / 2; gap >= tile; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < gap) shares[id] += shares[id + gap];
  }
  return shares[id];
}

