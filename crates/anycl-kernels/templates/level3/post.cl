{# Carries words to the device in its arguments, which the driver copies at once. A write to the
   buffer would have to wait, or to keep the host's memory until it is done. #}
__kernel void anycl_post(__global uint16 *to, const uint at{% for e in range(vectors) %}, const uint16 v{{ e }}{% endfor %}) {
{% for e in range(vectors) %}
  to[at + {{ e }}] = v{{ e }};
{% endfor %}
}
