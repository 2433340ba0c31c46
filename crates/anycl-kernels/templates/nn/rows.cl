{% include "types.cl" %}
{% from "curves.cl" import alarm, exponential, watch %}
{% set W = p.width %}
{% set s = suffix(W) %}
{% set a = "a" if W > 1 and not p.solo else "" %}
{# A vector lies along one row, or else holds one element of each of several rows. #}
{% set along = p.along and W > 1 %}
{% set span = W if along else 1 %}
{% set kind = p.kind %}
{{ alarm() }}{{ exponential(W, p.solo) }}
#define SUM(x, y) ((x) + (y))
#define PRODUCT(x, y) ((x) * (y))
// NaN wins.
#define LARGER(x, y) (((y) > (x)) | ((y) != (y)) ? (y) : (x))
#define SMALLER(x, y) (((y) < (x)) | ((y) != (y)) ? (y) : (x))
#define READ(i) in_load{{ a }}{{ W }}(x + {{ "(i)" if along else "(i) * x_step" }})
// A running total takes this many terms, and then joins the total of such blocks.
#define BLOCK 2048

{# Combines `term` for each element v of a row, at position i. Every lane gets the result. #}
{% macro fold(name, combine, start, term) %}
    sum{{ W }} {{ name }} = {{ start }};
    for (int next = lane * {{ span }}; next < length;) {
      sum{{ W }} block = {{ start }};
      for (const int end = next + min(length - next, BLOCK * lanes * {{ span }}); next < end; next += lanes * {{ span }}) {
        const int i = {{ "min(next, length - " ~ W ~ ")" if along and p.solo else "next" }};
        const sum{{ W }} v = READ(i);
        sum{{ W }} term = {{ term }};
{% if along and p.solo %}
        // The last vector overlaps the one before it.
        if (i != next) term = (int{{ W }})({{ range(W) | join(", ") }}) >= next - i ? term : (sum{{ W }})({{ start }});
{% endif %}
        block = {{ combine }}(block, term);
      }
      {{ name }} = {{ combine }}({{ name }}, block);
    }
{% if along %}
    {
      const sum{{ W }} part{{ W }} = {{ name }};
{% for w in [8, 4, 2, 1] if w < W %}
      const float{{ suffix(w) }} part{{ w }} = {{ combine }}(part{{ 2 * w }}.lo, part{{ 2 * w }}.hi);
{% endfor %}
      {{ name }} = part1;
    }
{% endif %}
{% if not p.solo %}
    // Lanes meet eight at a time.
    for (int reach = 1; reach < lanes; reach *= 8) {
      const int count = min(8, lanes / reach), first = id - lane / reach % count * reach * apart;
      barrier(CLK_LOCAL_MEM_FENCE);
      shared[id] = {{ name }}{{ ".s0" if along else "" }};
      barrier(CLK_LOCAL_MEM_FENCE);
      {{ "sum1" if along else "sum" ~ W }} met = shared[first];
      for (int other = 1; other < count; ++other) met = {{ combine }}(met, shared[first + other * reach * apart]);
      {{ name }} = met;
    }
{% endif %}
{% endmacro %}
{# Writes `value` for each element v of a row. #}
{% macro each(value) %}
    for (int next = lane * {{ span }}; is_real && next < length; next += lanes * {{ span }}) {
      const int i = {{ "min(next, length - " ~ W ~ ")" if along and p.solo else "next" }};
      const sum{{ W }} v = READ(i);
      sum{{ W }} result = {{ value }};
{% if kind in ["layer_norm", "rms_norm"] %}
{% for flag, name, op in [(1, "gain", "*="), (2, "bias", "+=")] %}
      if (affine & {{ flag }}) result {{ op }} {{ name ~ "[" ~ name ~ "_at + i]" if not along else ("vload" ~ W ~ "(0, " if p.solo else "*(__global const float" ~ W ~ " *)(") ~ name ~ " + " ~ name ~ "_at + i)" }};
{% endfor %}
{% endif %}
{% if output == "f16" and kind != "log_softmax" %}
{{ watch(["result"], W) -}}
{% endif %}
      out_store{{ a }}{{ W }}(result, y + {{ "i" if along else "i * y_step" }});
    }
{% endmacro %}
// There are `rows` rows or vectors of them, along three axes. On a CPU each work-item takes `share`
// of them. Elsewhere `share` work-items, its lanes, take each.
__kernel void anycl_rows(GRID_ARGUMENTS, const uint rows, const int share, const int length, const float factor,
    const uint size0, const uint size1,
{% for t, type in [("x", "const in_t"), ("y", "uint2" if kind in ["arg_max", "arg_min"] else "out_t")] %}
    __global {{ type }} *{{ t }}_all, const index_t {{ t }}_at, const int {{ t }}_step, const int {{ t }}_stride0, const int {{ t }}_stride1, const int {{ t }}_stride2,
{% endfor %}
    const int affine, __global const float *gain, const index_t gain_at, __global const float *bias, const index_t bias_at, ALARM_ARGUMENTS) {
{% if p.solo %}
  const int lane = 0, lanes = 1, is_real = 1;
  for (uint row = GLOBAL_ID * share, end = min(row + share, rows); row < end; ++row) {
{% else %}
  __local {{ "sum1" if along else "sum" ~ W }} shared[{{ p.items }}];
  const int id = get_local_id(0), lanes = share, together = {{ p.items }} / lanes;
  // Neighbouring work-items read neighbouring elements.
  const int apart = x_step == 1 ? 1 : together, lane = id / apart % lanes;
  const uint wanted = GROUP_ID * together + (x_step == 1 ? id / lanes : id % together);
  const uint row = min(wanted, rows - 1), is_real = wanted < rows;
  {
{% endif %}
{% set across = 1 if along else W %}
    const uint vectors = (size0 + {{ across - 1 }}) / {{ across }}, rest = row / vectors;
    const int position0 = min((row - rest * vectors) * {{ across }}, size0 - {{ across }}), position2 = rest / size1, position1 = rest - position2 * size1;
{% for t, type in [("x", "const in_t"), ("y", "uint2" if kind in ["arg_max", "arg_min"] else "out_t")] %}
    __global {{ type }} *{{ t }} = {{ t }}_all + {{ t }}_at + (position0 * {{ t }}_stride0 + position1 * {{ t }}_stride1 + position2 * {{ t }}_stride2);
{% endfor %}
{% if kind == "softmax" %}
{{ fold("top", "LARGER", "-INFINITY", "v") }}{{ fold("total", "SUM", "0", "exp_" ~ W ~ "(v - top)") -}}
    total = 1.0f / total;
{{ each("exp_" ~ W ~ "(v - top) * total") -}}
{% elif kind == "log_softmax" %}
{% set zero = "(sum" ~ W ~ ")(0)" %}
    // The largest element's own term is 1. It stays out of the sum, where it would swallow small ones.
{{ fold("top", "LARGER", "-INFINITY", "v") }}{{ fold("ties", "SUM", "0", "v - top == 0.0f ? " ~ zero ~ " + 1.0f : " ~ zero) -}}
{{ fold("total", "SUM", "0", "v - top == 0.0f ? " ~ zero ~ " : exp_" ~ W ~ "(v - top)") -}}
    total += ties - 1.0f;
    total = (sum{{ W }})(log1p(total{{ ".s0" if along else "" }}));
{{ each("v - top - total") -}}
{% elif kind in ["layer_norm", "rms_norm"] %}
{% if kind == "layer_norm" %}
{{ fold("mean", "SUM", "0", "v") }}    mean /= (float)length;
{% else %}
    const float mean = 0;
{% endif %}
{{ fold("squares", "SUM", "0", "(v - mean) * (v - mean)") -}}
    const sum{{ W }} scale = 1.0f / sqrt(squares{{ ".s0" if along else "" }} / (float)length + factor);
{{ each("(v - mean) * scale") -}}
{% elif kind in ["arg_max", "arg_min"] %}
{{ fold("best", "LARGER", "-INFINITY", "v") if kind == "arg_max" else fold("best", "SMALLER", "INFINITY", "v") -}}
    // The factor is 1 for the first of equal elements, and -1 for the last.
{{ fold("place", "SMALLER", "INFINITY", "v == best || v != v ? factor * i : INFINITY") -}}
    if (is_real && lane == 0) *y = (uint2)((uint)fabs(place), 0);
{% else %}
{% set combine, start = {"sum": ("SUM", "0"), "product": ("PRODUCT", "1"), "max": ("LARGER", "-INFINITY"), "min": ("SMALLER", "INFINITY")}[kind] %}
{{ fold("total", combine, start, "v") -}}
    total /= factor;
    if (is_real && lane == 0) {
{% if output == "f16" %}
{{ watch(["total"], W) -}}
{% endif %}
      {{ "out_store1(total.s0, y)" if along else "out_store" ~ a ~ W ~ "(total, y)" }};
    }
{% endif %}
  }
}
