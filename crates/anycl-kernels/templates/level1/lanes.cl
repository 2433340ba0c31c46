{# The same operations on two kinds of value: `one` element, and a `run` of neighbours. The parts of
   complex elements stay interleaved. With `raw`, 16-bit elements are not widened. #}
{% include "field.cl" %}
{% if solo %}
{% include "prefetch.cl" %}
// A processor's own prefetcher stops at the end of each page.
#define FETCH_AHEAD(p) PREFETCH((__global const char *)(p) + 2048)
{% endif %}

#define ITEMS {{ items }}
#define RUN {{ width // parts }}
// Whether a vector may be taken in runs.
#define IS_DENSE(x) (x##_step == 1{{ " && x##_at % RUN == 0" if aligned else "" }})
#define PLACE(p, i) ((p) + PARTS * (index_t)(i))
{% for k, w in [["one", parts], ["run", width]] %}
{% set a = "a" if aligned and w > 1 else "" %}
{% set s = suffix(w) %}

{% if raw %}
typedef ushort{{ s }} {{ k }}_t;
{% if aligned or w == 1 %}
#define load_{{ k }}(p) (*(__global const {{ k }}_t *)(p))
#define store_{{ k }}(v, p) *(__global {{ k }}_t *)(p) = (v)
{% else %}
#define load_{{ k }}(p) vload{{ w }}(0, (__global const ushort *)(p))
#define store_{{ k }}(v, p) vstore{{ w }}(v, 0, (__global ushort *)(p))
{% endif %}
{% else %}
typedef sum{{ w }} {{ k }}_t;
#define load_{{ k }}(p) in_load{{ a }}{{ w }}(p)
void store_{{ k }}({{ k }}_t v, __global out_t *p) {
{% if input == "f16" and a %}
#ifndef vstore_half_rte
  // Some compilers make vstorea_half one store for each element.
  ushort{{ w }} bits;
  vstore_half{{ w }}_rte(v, 0, (__private half *)&bits);
  *(__global ushort{{ w }} *)p = bits;
#else
  out_storea{{ w }}(v, p);
#endif
{% else %}
  out_store{{ a }}{{ w }}(v, p);
{% endif %}
}
{% endif %}
{% if complex %}
{% set real, word = ["double", "ulong"] if input == "f64" else ["float", "uint"] %}
{% macro pairs(even, odd) %}({% for e in range(0, w, 2) %}{{ even }}, {{ odd }}{{ "" if loop.last else ", " }}{% endfor %}){% endmacro %}
{% macro pick(even, odd) %}.s{% for e in range(0, w, 2) %}{{ part(w, e + even)[2:] }}{{ part(w, e + odd)[2:] }}{% endfor %}{% endmacro %}
#define swapped_{{ k }}(v) (v){{ pick(1, 0) }}
#define SIGNS_{{ k }} (({{ k }}_t){{ pairs("(sum1)(-1)", "(sum1)(1)") }})
// `times` is always a complex product, as in reference BLAS's scal and axpy. `scale` is as in field.cl.
{{ k }}_t times_{{ k }}(value_t a, {{ k }}_t v) { return a.x * v + a.y * SIGNS_{{ k }} * swapped_{{ k }}(v); }
{{ k }}_t scale_{{ k }}(value_t a, {{ k }}_t v) { return a.y == 0 ? a.x * v : times_{{ k }}(a, v); }
{{ k }}_t mul_{{ k }}({{ k }}_t a, {{ k }}_t v) { return a{{ pick(0, 0) }} * v + a{{ pick(1, 1) }} * SIGNS_{{ k }} * swapped_{{ k }}(v); }
// Only the sign changes, even of a NaN.
{{ k }}_t conjugate_{{ k }}({{ k }}_t v, int wanted) {
  const {{ word }} none = 0, sign = ({{ word }})(wanted != 0) << {{ 63 if input == "f64" else 31 }};
  return as_{{ real }}{{ w }}(as_{{ word }}{{ w }}(v) ^ ({{ word }}{{ w }}){{ pairs("none", "sign") }});
}
{% else %}
#define times_{{ k }}(a, v) ((a) * (v))
#define scale_{{ k }}(a, v) ((a) * (v))
#define mul_{{ k }}(a, v) ((a) * (v))
#define conjugate_{{ k }}(v, wanted) (v)
{% endif %}
{% endfor %}

// A store that need not first fetch its cache line, where the compiler has one. It needs a whole line.
#define CAN_STREAM(p) false
#define stream_run store_run
{% if solo and input in ["f32", "f64"] %}
#ifdef __has_builtin
#if __has_builtin(__builtin_nontemporal_store)
#undef CAN_STREAM
#undef stream_run
#define CAN_STREAM(p) ((size_t)(p) % 64 == 0)
#define stream_run(v, p) __builtin_nontemporal_store(v, (__global run_t *)(p))
#endif
#endif
{% endif %}
