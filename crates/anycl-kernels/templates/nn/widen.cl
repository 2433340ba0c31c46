{% include "types.cl" %}
{% from "curves.cl" import alarm, watch %}
{{ alarm() }}
// Copies images so that each pixel has {{ p.pixel }} channels, and each line `pieces` pieces of `slots`
// pixels. All that is new is 0. Each work-item takes `run` of the `total` pixels.
__kernel void anycl_widen(GRID_ARGUMENTS, const uint total, const uint run, const uint height, const uint width,
    const uint pieces, const uint slots, const int before, const int stride, const uint filled, const int channels,
    __global const in_t *restrict from, const index_t from_at, const int from_image, const int from_line, const int from_pixel, const int from_channel,
    __global out_t *restrict to, const index_t to_at, ALARM_ARGUMENTS) {
  const uint first = GLOBAL_ID * run;
  if (first >= total) return;
  // A run stays within one piece.
  const uint piece = first / slots, line = piece / pieces, image = line / height;
  const int start = (piece - line * pieces) * stride - before;
  __global const in_t *pixels = from + from_at + ((int)image * from_image + (int)(line - image * height) * from_line);
  for (uint at = first; at < first + {{ "run" if p.solo else "1" }}; ++at) {
    const uint slot = at - piece * slots;
    const int x = slot < filled ? start + (int)slot : -1;
{% for c in range(p.pixel) %}
    const float v0_{{ c }} = (uint)x < width && {{ c }} < channels ? in_load1(pixels + (x * from_pixel + {{ c }} * from_channel)) : 0;
{% endfor %}
{% if output == "f16" and input != "f16" %}
{{ watch(grid("v", [0], range(p.pixel)), 1) -}}
{% endif %}
{% if vector > 1 %}
    out_storea{{ vector }}((sum{{ vector }})({{ grid("v", [0], range(p.pixel)) | join(", ") }}), to + to_at + at * {{ p.pixel }});
{% else %}
{% for c in range(p.pixel) %}
    out_store1(v0_{{ c }}, to + to_at + at * {{ p.pixel }} + {{ c }});
{% endfor %}
{% endif %}
  }
}
