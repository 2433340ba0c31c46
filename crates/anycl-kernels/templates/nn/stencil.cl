{% include "types.cl" %}
{% from "curves.cl" import alarm, define, exponential, watch %}
{% from "finish.cl" import activate %}
{% set W = p.width %}
{{ alarm() -}}
#define RELU 1
#define CURVE 2
{% if curve %}
{{ exponential(W, p.solo) }}{{ define(curve, W) -}}
{% endif %}
{% set a = "a" if W > 1 and not p.solo else "" %}
{% set columns = range(p.columns) %}
{% set weighted = p.kind == "depthwise" %}

// Each channel of channels-last images is treated apart. A unit of work is {{ p.columns }} neighbouring
// output pixels: all of their channels on a CPU, and {{ W }} of them elsewhere. A work-item takes `run`
// of the `total` units. An average counts the taps that lie within the `counted` bounds.
__kernel void anycl_stencil(GRID_ARGUMENTS, const uint total, const uint run, const int channels,
{% for d in ["y", "x"] %}
    const int size_{{ d }}, const int outputs_{{ d }}, const int taps_{{ d }}, const int stride_{{ d }}, const int start_{{ d }}, const int step_{{ d }},
    const int counted_from_{{ d }}, const int counted_to_{{ d }},
{% endfor %}
    __global const in_t *restrict from, const index_t from_at, const int from_image, const int from_line, const int from_pixel,
    __global out_t *restrict to, const index_t to_at, const int to_image, const int to_line, const int to_pixel,
    __global const in_t *restrict weights, const index_t weights_at, const int has_bias, __global const out_t *restrict bias, const index_t bias_at,
    const int activation, const float curve_p, const float curve_q, ALARM_ARGUMENTS) {
  const uint blocks = (outputs_x + {{ p.columns - 1 }}) / {{ p.columns }};
{% if p.solo %}
  for (uint unit = GLOBAL_ID * run, end = min(unit + run, total); unit < end; ++unit) {
{% else %}
  if (GLOBAL_ID < total) {
    const uint vectors = channels / {{ W }}, unit = (uint)GLOBAL_ID / vectors;
    const int channel = ((uint)GLOBAL_ID - unit * vectors) * {{ W }};
{% endif %}
    const uint line = unit / blocks, image = line / outputs_y;
    const int out_y = line - image * outputs_y, out_x = (unit - line * blocks) * {{ p.columns }};
    const int top = start_y + out_y * stride_y, left = start_x + out_x * stride_x;
    __global const in_t *pixels = from + from_at + (int)image * from_image;
    __global out_t *results = to + to_at + ((int)image * to_image + out_y * to_line + out_x * to_pixel);
{% if p.kind == "average" %}
    int {% for d in ["y", "x"] %}count_{{ d }} = 0{{ ";" if loop.last else ", " }}{% endfor %}

{% for d, first in [("y", "top"), ("x", "left")] %}
    for (int tap = 0, at = {{ first }}; tap < taps_{{ d }}; ++tap, at += step_{{ d }}) count_{{ d }} += at >= counted_from_{{ d }} && at < counted_to_{{ d }};
{% endfor %}
{% endif %}
{% if p.solo %}
    for (int next = 0; next < channels; next += {{ W }}) {
      // The last vector overlaps the one before it.
      const int channel = min(next, channels - {{ W }});
{% else %}
    {
{% endif %}
      sum{{ W }} v0_0 = {{ "has_bias ? out_load" ~ a ~ W ~ "(bias + bias_at + channel) : (sum" ~ W ~ ")(0)" if weighted else ("-INFINITY" if p.kind == "max" else "0") }};
{% for j in columns[1:] %}
      sum{{ W }} v0_{{ j }} = v0_0;
{% endfor %}
{% set unrolled = p.taps and not p.mobile %}
{% if unrolled %}
#pragma unroll
{% endif %}
      for (int tap_y = 0; tap_y < {{ p.taps if unrolled else "taps_y" }}; ++tap_y) {
        const int y = top + tap_y * step_y;
{% if p.solo or not p.taps %}
        if ((uint)y >= (uint)size_y) continue;
{% endif %}
        __global const in_t *row = pixels + (y * from_line + channel);
        __global const in_t *filter = weights + weights_at + (tap_y * taps_x * channels + channel);
{% if p.taps %}
        // Each pixel is loaded once, for all the outputs whose windows hold it.
{% for tap in range(p.taps) %}
        const sum{{ W }} weight{{ tap }} = in_load{{ a }}{{ W }}(filter + {{ tap }} * channels);
{% endfor %}
{% for x in range((p.columns - 1) * p.stride + p.taps) %}
{% if p.mobile %}
{# A tap in the padding loads the first pixel, and drops it. #}
        const int inside{{ x }} = -(((uint)y < (uint)size_y) & ((uint)(left + {{ x }}) < (uint)size_x));
        {{ "sum" ~ W ~ " " if loop.first else "" }}pixel = in_load{{ a }}{{ W }}(pixels + ((y * from_line + channel + (left + {{ x }}) * from_pixel) & inside{{ x }}));
        pixel = inside{{ x }} ? pixel : (sum{{ W }})(0);
{% else %}
        {{ "sum" ~ W ~ " " if loop.first else "" }}pixel = {{ "" if p.solo else "(uint)y < (uint)size_y && " }}(uint)(left + {{ x }}) < (uint)size_x ? in_load{{ a }}{{ W }}(row + (left + {{ x }}) * from_pixel) : (sum{{ W }})(0);
{% endif %}
       {% for j in columns if 0 <= x - j * p.stride and x - j * p.stride < p.taps %} v0_{{ j }} += pixel * weight{{ x - j * p.stride }};{% endfor %}

{% endfor %}
{% else %}
        // Each line is summed apart, which keeps the rounding errors of a large window small.
        sum{{ W }} part = {{ "v0_0" if p.kind == "max" else "0" }};
        for (int tap_x = 0, x = left; tap_x < taps_x; ++tap_x, x += step_x) {
          if ((uint)x >= (uint)size_x) continue;
          const sum{{ W }} pixel = in_load{{ a }}{{ W }}(row + x * from_pixel);
{% if p.kind == "max" %}
          part = (pixel > part) | (pixel != pixel) ? pixel : part;
{% else %}
          part += pixel{{ " * in_load" ~ a ~ W ~ "(filter + tap_x * channels)" if weighted else "" }};
{% endif %}
        }
        v0_0 {{ "=" if p.kind == "max" else "+=" }} part;
{% endif %}
      }
{% if p.kind == "average" %}
      v0_0 /= (float)count_y * count_x;
{% endif %}
{% if weighted %}
{{ activate(grid("v", [0], columns), W) -}}
{% endif %}
{% if output == "f16" and (weighted or input != "f16") %}
{{ watch(grid("v", [0], columns), W) -}}
{% endif %}
{% for j in columns %}
      if (out_x + {{ j }} < outputs_x) out_store{{ a }}{{ W }}(v0_{{ j }}, results + ({{ j }} * to_pixel + channel));
{% endfor %}
    }
  }
}
