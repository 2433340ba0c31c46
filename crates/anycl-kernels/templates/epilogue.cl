{# The arguments of the epilogue. `finish.cl` applies it. #}
{% from "curves.cl" import alarm, define, exponential %}
{{ alarm() -}}
// A row of C is cut in images of `period` columns, which start `c_image` apart. Each term that
// `terms` names is added, from the place that its strides give.
#define EPILOGUE_ARGUMENTS , const int terms, const int ragged, const uint period, const index_t c_image, \
  __global const out_t *row_bias, const index_t row_bias_at, const index_t row_bias_down, const index_t row_bias_step, \
  __global const out_t *col_bias, const index_t col_bias_at, const index_t col_bias_across, const index_t col_bias_step, \
  __global const out_t *residual, const index_t residual_at, const index_t residual_down, \
  const index_t residual_across, const index_t residual_image, const index_t residual_step, \
  const int activation, const float curve_p, const float curve_q, ALARM_ARGUMENTS
{% if form is undefined %}
#define IMAGE_OF(col) ((col) / period)
{% else %}
#define IMAGE_OF(col) {{ "QUOTIENT(col, w_pixels)" if form.gathered else "0" }}
{% endif %}
#define ROW_BIAS 1
#define COL_BIAS 2
#define RESIDUAL 4
#define OLD_C 8
// The residual is added after the activation.
#define LATE_RESIDUAL 16
#define RELU 1
#define CURVE 2
{% for w in widths if curve %}
{{ exponential(w, false) }}{{ define(curve, w) -}}
{% endfor %}

// `ragged` has the low bits of every offset and stride, and this one if some term's neighbours in
// a row are not neighbours in memory.
#define STRIDED 16
#define EPILOGUE_ALIGNED(w) ((c_at | ldc | c_step | ragged) % (w) == 0)
