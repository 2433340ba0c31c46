{# The accessors named `in` are those of f32, and those named `out` are those of f16. #}
{% include "types.cl" %}
{% from "curves.cl" import alarm, any, define, exponential %}
{% set W = p.width %}
{% set s = suffix(W) %}
{% set a = "" if p.solo else "a" %}
{% set stored = {"f32": "float", "f16": "half", "bool": "uchar", "i8": "char", "u8": "uchar", "i16": "short", "u16": "ushort", "i32": "int", "i64": "uint2"} %}
{% include "prefetch.cl" %}
{{ alarm() }}
typedef float{{ s }} real_t;
// Integers of up to 32 bits, and truth values, whose lowest bit says which they are.
typedef int{{ s }} whole_t;
#define TO_REAL convert_float{{ s }}
#define TO_WHOLE convert_int{{ s }}
#define WRAP(x, op, y) as_int{{ s }}(as_uint{{ s }}(x) op as_uint{{ s }}(y))
#define EXP exp_{{ W }}
{{ exponential(W, p.solo) -}}
{% for curve in curves %}
{{ define(curve, W) -}}
#define {{ curve }} {{ curve }}_{{ W }}
{% endfor %}
{% if has_long %}

// Not every device has 64-bit integers, so one is kept as its low half and its high half.
typedef uint2 long_t;
long_t widen(int x) { return (uint2)(x, x >> 31); }
int fits_int(long_t x) { return x.y == (uint)((int)x.x >> 31); }
long_t long_add(long_t x, long_t y) { return (uint2)(x.x + y.x, x.y + y.y + (x.x + y.x < x.x)); }
long_t long_neg(long_t x) { return (uint2)(0 - x.x, ~x.y + (x.x == 0)); }
long_t long_mul(long_t x, long_t y) { return (uint2)(x.x * y.x, mul_hi(x.x, y.x) + x.x * y.y + x.y * y.x); }
int long_equal(long_t x, long_t y) { return x.x == y.x && x.y == y.y; }
int long_less(long_t x, long_t y) { return (int)x.y < (int)y.y || (x.y == y.y && x.x < y.x); }
float long_to_real(long_t x) {
  const long_t size = (int)x.y < 0 ? long_neg(x) : x;
  // The low bits that are shifted out only mark the rest as inexact, so that there is one rounding.
  const uint shift = 32 - clz(size.y);
  const uint top = shift == 0 ? size.x : size.y << (32 - shift) | size.x >> 1 >> (shift - 1) | (size.x << (32 - shift) != 0);
  const float value = (float)top * as_float((127 + shift) << 23);
  return (int)x.y < 0 ? -value : value;
}
long_t real_to_long(float x) {
  const uint high = convert_uint_sat(fabs(x) * 0x1p-32f);
  const long_t size = (uint2)(convert_uint_sat(fabs(x) - (float)high * 0x1p32f), high);
  return x < 0 ? long_neg(size) : size;
}
{% endif %}

{% macro load(type, at, w) %}
{% set vector = "vload" ~ w ~ "(0, " ~ at ~ ")" if p.solo and w > 1 else "*(__global const " ~ stored[type] ~ suffix(w) ~ " *)(" ~ at ~ ")" %}
{% if type in ["f32", "f16"] %}{{ "in" if type == "f32" else "out" }}_load{{ a if w > 1 else "" }}{{ w }}({{ at }})
{%- elif type == "i64" %}{{ vector }}
{%- else %}convert_int{{ suffix(w) }}({{ vector }})
{%- endif %}
{% endmacro %}
{% macro place(t) %}
t{{ t }} + (t{{ t }}_row{{ {"next": " + x", "same": "", "strided": " + x * t" ~ t ~ "_stride0"}[p.operands[t].walk] }})
{%- endmacro %}
// Tensor 0 is the output, and axis 0 the one whose elements are taken {{ W }} at a time. There are
// `total` such vectors, and each work-item takes `run` of them.
__kernel void anycl_map(GRID_ARGUMENTS, const uint total, const uint run, ALARM_ARGUMENTS
    {% for axis in range(p.axes) %}, const uint size{{ axis }}{% endfor %}

{% for operand in p.operands %}
{% set t = loop.index0 %}
    , __global {{ "" if loop.first else "const " }}{{ stored[operand.storage] }} *t{{ t }}, const index_t t{{ t }}_at{% for axis in range(p.axes) %}, const int t{{ t }}_stride{{ axis }}{% endfor %}{{ ", const int t" ~ t ~ "_size, const int t" ~ t ~ "_step" if operand.is_index else "" }}
{% endfor %}
    {% for scalar in range(scalars) %}, const float scalar{{ scalar }}{% endfor %}) {
 {% for t in range(p.operands | length) %} t{{ t }} += t{{ t }}_at;{% endfor %}

  const uint vectors = (size0 + {{ W - 1 }}) / {{ W }};
{% if p.solo %}
  uint at = GLOBAL_ID * run;
  for (const uint end = min(at + run, total); at < end;) {
{% else %}
  const uint at = GLOBAL_ID;
  if (at < total) {
{% endif %}
    uint rest = size1 > 1 ? at / vectors : 0, vector = at - rest * vectors;
    int {% for t in range(p.operands | length) %}t{{ t }}_row = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% for axis in range(1, p.axes) %}
    if (size{{ axis }} > 1) {
      const uint next = {{ "0" if loop.last else "size" ~ (axis + 1) ~ " > 1 ? rest / size" ~ axis ~ " : 0" }};
      const int position = rest - next * size{{ axis }};
     {% for t in range(p.operands | length) %} t{{ t }}_row += position * t{{ t }}_stride{{ axis }};{% endfor %}

      rest = next;
    }
{% endfor %}
{% if p.solo %}
    const uint last = min(vectors, vector + (end - at));
    at += last - vector;
    PLAIN for (; vector < last; ++vector) {
      // The last vector of a row overlaps the one before it.
      const int x = min(vector * {{ W }}, size0 - {{ W }});
{% else %}
    {
      const int x = vector * {{ W }};
{% endif %}
{% for term in terms %}
{% if term.code %}
      const {{ term.type }} v{{ loop.index0 }} = {{ term.code }};
{% else %}
{% set operand = p.operands[term.operand] %}
      int found{{ loop.index0 }} = 0;
{% set found = "found" ~ loop.index0 %}
{% for t in term.indices %}
      {
        const {{ "long_t" if p.operands[t].storage == "i64" else "int" }} given = {{ load(p.operands[t].storage, place(t), 1) }};
        int index = {{ "fits_int(given) ? (int)given.x : INT_MAX" if p.operands[t].storage == "i64" else "given" }};
        if (index < 0) index += t{{ t }}_size;
        if (index >= 0 && index < t{{ t }}_size) {{ found }} += index * t{{ t }}_step;
        else REPORT({{ t }});
      }
{% endfor %}
      const {{ term.type }} v{{ loop.index0 }} = ({{ term.type }})({{ load(operand.storage, place(term.operand) ~ " + " ~ found, W if operand.walk == "next" else 1) }}){{ " != 0" if operand.storage == "bool" else "" }};
{% endif %}
{% endfor %}
{% set type = p.operands[0].storage %}
{% set v = "v" ~ (terms | length - 1) %}
{% if type == "f16" %}
      if (tag != 0 && {{ any("(fabs(" ~ v ~ ") >= HALF_LIMIT) & (fabs(" ~ v ~ ") < INFINITY)", W) }}) REPORT(0);
      out_store{{ a if W > 1 else "" }}{{ W }}({{ v }}, {{ place(0) }});
{% else %}
{% set value = v if type in ["f32", "i64"] else "convert_" ~ stored[type] ~ s ~ "(" ~ v ~ (" & 1)" if type == "bool" else ")") %}
{% if p.solo and W > 1 %}
      vstore{{ W }}({{ value }}, 0, {{ place(0) }});
{% else %}
      *(__global {{ stored[type] }}{{ s }} *)({{ place(0) }}) = {{ value }};
{% endif %}
{% endif %}
    }
  }
}
