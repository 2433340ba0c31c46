{# Types and accessors. `in` is the type of A and B, `out` that of C, and `sum` the one computed in.
   NAME_loadW reads W elements as a sum vector; NAME_loadaW needs them aligned to their size. #}
{% set sum = "double" if input == "f64" else "float" %}
{% set stored = {"f16": "half", "bf16": "ushort", "f32": "float", "f64": "double"} %}
{% macro loads(name, type, w) %}
{% set s = suffix(w) %}
{% set any = "(*(p))" if w == 1 else "vload" ~ w ~ "(0, p)" %}
{% set aligned = "(*(__global const " ~ stored[type] ~ s ~ " *)(p))" %}
{% if type == "f16" %}
{% if w > 1 %}
#ifdef POCL_DEVICE_ADDRESS_BITS
// PoCL's own function takes the address for that of an aligned vector.
float{{ s }} {{ name }}_load{{ w }}(__global const half *p) {
  const ushort{{ s }} bits = vload{{ w }}(0, (__global const ushort *)p);
  return vload_half{{ s }}(0, (__private const half *)&bits);
}
#else
#define {{ name }}_load{{ w }}(p) vload_half{{ s }}(0, p)
#endif
{% else %}
#define {{ name }}_load1(p) vload_half(0, p)
{% endif %}
#if defined(cl_khr_fp16) && !defined(__NV_CL_C_VERSION) && !defined(POCL_DEVICE_ADDRESS_BITS)
// A phone's compiler may send the function below through private memory, as Mesa's does.
#define {{ name }}_loada{{ w }}(p) vload{{ "a" if w > 1 else "" }}_half{{ s }}(0, p)
#else
// Some compilers make vloada_half one load for each element.
float{{ s }} {{ name }}_loada{{ w }}(__global const half *p) {
  const ushort{{ s }} bits = *(__global const ushort{{ s }} *)p;
  return vload_half{{ s }}(0, (__private const half *)&bits);
}
#endif
{% elif type == "bf16" %}
#define {{ name }}_load{{ w }}(p) as_float{{ s }}(convert_uint{{ s }}({{ any }}) << 16)
#define {{ name }}_loada{{ w }}(p) as_float{{ s }}(convert_uint{{ s }}({{ aligned }}) << 16)
{% else %}
#define {{ name }}_load{{ w }}(p) {{ any }}
#define {{ name }}_loada{{ w }}(p) {{ aligned }}
{% endif %}
{% endmacro %}
{% if input == "f64" %}
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
{% endif %}
#pragma OPENCL FP_CONTRACT ON
{% include "grid.cl" %}
#define in_t {{ stored[input] }}
#define out_t {{ stored[output] }}
typedef {{ "ulong" if wide else "uint" }} index_t;
{% for w in widths %}
{% set s = suffix(w) %}

typedef {{ sum }}{{ s }} sum{{ w }};
{{ loads("in", input, w) }}{{ loads("out", output, w) -}}
{% if output == "f16" %}
{% if w > 1 %}
#ifdef POCL_DEVICE_ADDRESS_BITS
// PoCL's own function takes the address for that of an aligned vector.
void out_store{{ w }}(float{{ s }} v, __global half *p) {
  ushort{{ s }} bits;
  vstore_half{{ s }}_rte(v, 0, (__private half *)&bits);
  vstore{{ w }}(bits, 0, (__global ushort *)p);
}
#else
#define out_store{{ w }}(v, p) vstore_half{{ s }}_rte(v, 0, p)
#endif
{% else %}
#define out_store1(v, p) vstore_half_rte(v, 0, p)
{% endif %}
#define out_storea{{ w }}(v, p) vstore{{ "a" if w > 1 else "" }}_half{{ s }}_rte(v, 0, p)
{% else %}
{% set value = "narrow" ~ w ~ "(v)" if output == "bf16" else "(v)" %}
{% if output == "bf16" %}
// Rounds to nearest even, and keeps a NaN from carrying into the sign.
ushort{{ s }} narrow{{ w }}(float{{ s }} v) {
  const uint{{ s }} bits = as_uint{{ s }}(v);
  const uint{{ s }} rounded = bits + 0x7fffu + ((bits >> 16) & 1u);
  return convert_ushort{{ s }}(select(rounded, bits | 0x400000u, (bits & 0x7fffffffu) > 0x7f800000u) >> 16);
}
{% endif %}
#define out_store{{ w }}(v, p) {{ "*(p) = " ~ value if w == 1 else "vstore" ~ w ~ "(" ~ value ~ ", 0, p)" }}
#define out_storea{{ w }}(v, p) *(__global {{ stored[output] }}{{ s }} *)(p) = {{ value }}
{% endif %}
{% endfor %}

// C = alpha * v + beta * C, without reading C when beta is 0.
#define UPDATE(load, store, p, v) store(beta == 0 ? alpha * (v) : alpha * (v) + beta * load(p), p)

// Updates the first `left` elements at p. `aligned` says that p may be used as a vector.
#define PUT(w) void put##w(__global out_t *p, sum##w v, int left, int aligned, sum1 alpha, sum1 beta)
{% for w in widths if w <= 8 %}
PUT({{ w }}) {
{% if w > 1 %}
  if (aligned && left >= {{ w }}) {
    UPDATE(out_loada{{ w }}, out_storea{{ w }}, p, v);
    return;
  }
{% endif %}
{% for e in range(w) %}
  if (left > {{ e }}) UPDATE(out_load1, out_store1, p + {{ e }}, v{{ part(w, e) }});
{% endfor %}
}
{% endfor %}
