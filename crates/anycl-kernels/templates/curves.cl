{# The activation functions, and the way in which a kernel reports a fault. #}

{# exp_W(x) is the exponential of W floats, and inverse_W(x) their reciprocal. #}
{% macro exponential(w, solo) %}
{% set s = suffix(w) %}
{% if solo %}
// A CPU driver's own exp is a call, and several times slower. Results below 2^-125 become 0.
inline float{{ s }} exp_{{ w }}(float{{ s }} x) {
  const float{{ s }} top = x > 89.0f ? (float{{ s }})(89.0f) : x;
  // Adding 1.5 * 2^23 leaves the nearest whole number in the lowest bits.
  const float{{ s }} shifted = top * 1.44269504f + 12582912.0f, whole = shifted - 12582912.0f;
  const float{{ s }} r = (top - whole * 0.693359375f) + whole * 2.12194440e-4f;
  // Twice the Taylor series, times half the power of two, which then always fits.
  const float{{ s }} twice = 2.0f + r * (2.0f + r * (1.0f + r * (1.0f / 3 + r * (1.0f / 12 + r * (1.0f / 60 + r * (1.0f / 360))))));
  return x < -86.5f ? (float{{ s }})(0) : twice * as_float{{ s }}((as_uint{{ s }}(shifted) + 126u) << 23);
}
#define inverse_{{ w }}(x) (1.0f / (x))
{% else %}
#ifdef __NV_CL_C_VERSION
// These instructions are right to two units in the last place, and need no steps around them.
{% for name, instruction, factor in [("exp", "ex2", "1.44269504f * "), ("inverse", "rcp", "")] %}
float{{ s }} {{ name }}_{{ w }}(float{{ s }} x) {
{% for e in range(w) %}
  float y{{ e }};
  asm("{{ instruction }}.approx.ftz.f32 %0, %1;" : "=f"(y{{ e }}) : "f"({{ factor }}x{{ part(w, e) }}));
{% endfor %}
  return (float{{ s }})({% for e in range(w) %}y{{ e }}{{ "" if loop.last else ", " }}{% endfor %});
}
{% endfor %}
#else
#define exp_{{ w }}(x) exp(x)
#define inverse_{{ w }}(x) (1.0f / (x))
#endif
{% endif %}
{% endmacro %}

{# Defines one of the functions that `Curve` describes, for w floats. It needs `exponential`. #}
{% macro define(curve, w) %}
{% set type = "float" ~ suffix(w) %}
{{ type }} {{ curve }}_{{ w }}({{ type }} x, float p, float q) {
{% if curve == "clip" %}
  x = x < p ? ({{ type }})(p) : x;
  return x > q ? ({{ type }})(q) : x;
{% elif curve == "leaky_relu" %}
  return x < 0.0f ? p * x : x;
{% elif curve in ["hard_sigmoid", "hard_swish"] %}
  {{ type }} gate = p * x + q;
  gate = gate < 0.0f ? ({{ type }})(0) : gate;
  return {{ "x * " if curve == "hard_swish" else "" }}(gate > 1.0f ? ({{ type }})(1) : gate);
{% elif curve == "sigmoid" %}
  return inverse_{{ w }}(1.0f + exp_{{ w }}(-x));
{% elif curve == "swish" %}
  return x * inverse_{{ w }}(1.0f + exp_{{ w }}(-p * x));
{% elif curve == "gelu_tanh" %}
  return x * inverse_{{ w }}(1.0f + exp_{{ w }}(x * (-1.59576912f - 0.0713548163f * (x * x))));
{% else %}
  // The tail of the normal distribution, from formula 26.2.17 of Abramowitz and Stegun.
  const {{ type }} t = inverse_{{ w }}(1.0f + 0.2316419f * fabs(x));
  const {{ type }} tail = t * (0.127414796f + t * (-0.142248368f + t * (0.710706871f + t * (-0.726576013f + t * 0.530702714f)))) * exp_{{ w }}(-0.5f * x * x);
  return x * (x < 0.0f ? tail : 1.0f - tail);
{% endif %}
}
{% endmacro %}

{% macro alarm() %}
// A fault leaves its tag in `status`, unless an earlier launch has left one. A tag of 0 is silent.
#define ALARM_ARGUMENTS __global uint *status, const index_t status_at, const uint tag
#define REPORT(fault) if (tag != 0 && status[status_at] == 0) status[status_at] = tag + (fault)
// The least magnitude that f16 rounds to infinity.
#define HALF_LIMIT 65520.0f
{% endmacro %}

{# Whether a test holds in any of `w` elements. Mesa's compiler for Mali crashes on `any` of more than four. #}
{% macro any(test, w) %}
{{ any("(" ~ test ~ ").lo | (" ~ test ~ ").hi", w // 2) if w > 4 else ("any(" ~ test ~ ")" if w > 1 else "(" ~ test ~ ")") }}
{%- endmacro %}

{# Reports any of these vectors that f16 cannot hold. #}
{% macro watch(vectors, w) %}
  if (tag != 0) {
    float{{ suffix(w) }} largest = 0;
   {% for v in vectors %} largest = fmax(largest, fabs({{ v }}));{% endfor %}

    if ({{ any("largest >= HALF_LIMIT", w) }}) REPORT(0);
  }
{% endmacro %}
