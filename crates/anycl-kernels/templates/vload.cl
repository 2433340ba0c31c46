{# Stand-ins for the vload and vstore built-ins that the kernels use. They need Clang. #}
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define STAND_IN inline __attribute__((overloadable, always_inline))

{% for space in ["__global", "__private"] %}
STAND_IN float own_load_half(size_t at, {{ space }} const half *p) {
  const uint bits = (({{ space }} const ushort *)p)[at], size = bits & 0x7fffu;
  const uint wide = size < 0x400u ? as_uint(size * 0x1p-24f) : (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
  return as_float((bits & 0x8000u) << 16 | wide);
}
{% endfor %}

STAND_IN void own_store_half(float v, size_t at, __global half *p) {
  const uint bits = as_uint(v), size = bits & 0x7fffffffu;
  const uint narrow = size > 0x7f800000u ? 0x7e00u
                    : size >= 0x477ff000u ? 0x7c00u
                    : size < 0x38800000u ? convert_uint(rint(fabs(v) * 0x1p24f))
                    : (size - 0x38000000u + 0xfffu + (size >> 13 & 1u)) >> 13;
  ((__global ushort *)p)[at] = (bits >> 16 & 0x8000u) | narrow;
}
#define vload_half own_load_half
#define vstore_half_rte own_store_half
{% for w in [2, 4, 8, 16] %}

{% for type in ["ushort", "float", "double", "half"] %}
{% set value = "float" if type == "half" else type %}
{% if type == "double" %}
#ifdef cl_khr_fp64
{% endif %}
{% for space in ["__global", "__private"] %}
STAND_IN {{ value }}{{ w }} own_load{{ w }}(size_t at, {{ space }} const {{ type }} *p) {
  p += {{ w }} * at;
  return ({{ value }}{{ w }})({% for e in range(w) %}{{ "vload_half(" ~ e ~ ", p)" if type == "half" else "p[" ~ e ~ "]" }}{{ "" if loop.last else ", " }}{% endfor %});
}
{% endfor %}
STAND_IN void own_store{{ w }}({{ value }}{{ w }} v, size_t at, __global {{ type }} *p) {
  p += {{ w }} * at;
 {% for e in range(w) %} {{ "vstore_half_rte(v" ~ part(w, e) ~ ", " ~ e ~ ", p)" if type == "half" else "p[" ~ e ~ "] = v" ~ part(w, e) }};{% endfor %}

}
{% if type == "double" %}
#endif
{% endif %}
{% endfor %}
{% for name in ["vload", "vload_half", "vloada_half"] %}
#define {{ name }}{{ w }} own_load{{ w }}
{% endfor %}
{% for name in ["vstore" ~ w, "vstore_half" ~ w ~ "_rte", "vstorea_half" ~ w ~ "_rte"] %}
#define {{ name }} own_store{{ w }}
{% endfor %}
{% endfor %}

