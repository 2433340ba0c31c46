{% include "level1/lanes.cl" %}
{% set names = ["x", "y", "z"][:vectors | length] %}
{# Updates `count` values of a kind from element i on, `apart` elements from each other. All are
   loaded before any is stored, since two vectors may be the same. #}
{% macro update(k, count, apart, store) %}
{% for v in names if solo and k == "run" %}
      if ({{ vectors[loop.index0].read }}) FETCH_AHEAD(PLACE({{ v }}, {{ v }}_at + i));
{% endfor %}
{% for u in range(count) %}
{% set inside = " && i + " ~ u * apart ~ " < count" if k == "one" and u else "" %}
{% for v in names %}
{% set place = "PLACE(" ~ v ~ ", " ~ ("AT(" ~ v ~ ", " if k == "one" else v ~ "_at + (") ~ "i + " ~ u * apart ~ "))" %}
      {{ k }}_t {{ v }}{{ u }} = 0;
      if ({{ vectors[loop.index0].read }}{{ inside }}) {{ v }}{{ u }} = load_{{ k }}({{ place }});
{% endfor %}
{% endfor %}
{% for u in range(count) %}
      {{ "if (i + " ~ u * apart ~ " < count) " if k == "one" and u else "" }}{
{% for v in names %}
{% if not vectors[loop.index0].written %}
        {{ v }}{{ u }} = conjugate_{{ k }}({{ v }}{{ u }}, flags & {{ 2 ** loop.index0 }});
{% endif %}
{% endfor %}
        APPLY({{ k }}, x{{ u }}, y{{ u }}, z{{ u }});
{% for v in names %}
{% if vectors[loop.index0].written %}
        {{ store }}_{{ k }}({{ v }}{{ u }}, PLACE({{ v }}, {{ "AT(" ~ v ~ ", " if k == "one" else v ~ "_at + (" }}i + {{ u * apart }})));
{% endif %}
{% endfor %}
      }
{% endfor %}
{% endmacro %}
{% set indirect = routine in ["AxpyBy", "ScalBy"] %}
{% set run = width // parts %}

#define CHUNK {{ chunk }}
#define TURN(k, x, y, h11, h12, h21, h22) const k##_t t = h11 * x + h12 * y; y = h21 * x + h22 * y; x = t
#define APPLY(k, x, y, z) {{ body }}
{% if routine == "AxpyBatched" %}

typedef struct { index_t x_at, y_at; sum1 alpha_re, alpha_im; } item_t;
{% endif %}

__kernel void anycl_elementwise(GRID_ARGUMENTS, const index_t len, const int flags
{%- for factor in factors %}, FACTOR_ARGUMENT({{ factor }}){% endfor %}
{%- for v in names %}, __global in_t *{{ v }}, index_t {{ v }}_at, const index_t {{ v }}_step{% endfor %}
{%- if routine == "Rotm" %}, VECTOR_ARGUMENT(h){% endif %}
{%- if indirect %}, VECTOR_ARGUMENT(over), VECTOR_ARGUMENT(under){% endif %}
{%- if routine == "AxpyBatched" %}, __global const item_t *table, const int groups{% endif %}) {
  uint group = GROUP_ID;
{% for factor in factors if not indirect %}
  const value_t {{ factor }} = FACTOR({{ factor }});
{% endfor %}
{% if indirect %}
  value_t alpha = GET(over, over_at);
  if (flags & {{ divides }}) alpha = divide(alpha, GET(under, under_at));
  alpha = scale(FACTOR(alpha), alpha);
  if (is_zero({{ "alpha" if routine == "AxpyBy" else "alpha - from_real(1)" }})) return;
{% elif routine == "Rotm" %}
  // The numbers that the first one implies are not read.
  const sum1 form = GET(h, AT(h, 0));
  if (form == -2) return;
  sum1 h11 = 1, h21 = -1, h12 = 1, h22 = 1;
  if (form != 0) h11 = GET(h, AT(h, 1)), h22 = GET(h, AT(h, 4));
  if (form <= 0) h21 = GET(h, AT(h, 2)), h12 = GET(h, AT(h, 3));
{% elif routine == "AxpyBatched" %}
  table += group / (uint)groups;
  group %= (uint)groups;
  const sum1 alpha_re = table->alpha_re, alpha_im = table->alpha_im;
  const value_t alpha = FACTOR(alpha);
  if (is_zero(alpha)) return;
  x_at += table->x_at;
  y_at += table->y_at;
{% endif %}
  const index_t first = (index_t)group * CHUNK;
  const int count = len - first < CHUNK ? (int)(len - first) : CHUNK;
  const bool dense = {% for v in names %}{{ "" if loop.first else " && " }}IS_DENSE({{ v }}){% endfor %};
{% for v in names %}
  {{ v }}_at = AT({{ v }}, first);
{% endfor %}
{% if solo %}
  int i = 0;
{% if routine == "Copy" %}
  if (dense && (flags & {{ stream }}) && CAN_STREAM(PLACE(y, y_at)))
    for (; i + RUN <= count; i += RUN) {
{{ update("run", 1, 0, "stream") }}    }
{% endif %}
  if (dense)
    for (; i + RUN <= count; i += RUN) {
{{ update("run", 1, 0, "store") }}    }
  for (; i < count; ++i) {
{{ update("one", 1, 0, "store") }}  }
{% else %}
  if (dense && count == CHUNK) {
    const int i = get_local_id(0) * RUN;
{{ update("run", depth, items * run, "store") }}  } else {
{% set singles = [depth * run, 4] | min %}
    for (int i = get_local_id(0); i < count; i += {{ singles }} * ITEMS) {
{{ update("one", singles, items, "store") }}    }
  }
{% endif %}
}
