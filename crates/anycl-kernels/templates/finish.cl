{# The epilogue. Vector vI_J holds the sums at rows[I] and cols[J] from a work-item's `corner`,
   which is an item of the batch, a row and a column. #}

{% from "curves.cl" import watch %}

{% macro activate(vectors, w) %}
    if (activation == RELU) {
{% for v in vectors %}
      {{ v }} = {{ v }} < (sum{{ w }})(0) ? (sum{{ w }})(0) : {{ v }};
{% endfor %}
    }
{% if curve %}
    if (activation == CURVE) {
{% for v in vectors %}
      {{ v }} = {{ curve }}_{{ w }}({{ v }}, curve_p, curve_q);
{% endfor %}
    }
{% endif %}
{% endmacro %}

{# Works on `span` of the `w` elements of each vector at a time, in all columns of vectors or
   `only` one. `a` is "a" for aligned vectors. All of a term is loaded before anything is stored, so
   that the loads are in flight together. #}
{% macro apply(corner, rows, cols, w, span, a, stores=true, only=none) %}
{% set down = range(rows | length) %}
{% set each = w // span %}
{% set vectors = range(cols | length) if only is none else [only] %}
{% set across = range(vectors[0] * each, (vectors[-1] + 1) * each) %}
{% set parts = w if span < w else 1 %}
  if ({{ corner[1] }} < m && {{ corner[2] }} < n) {
    // Rows and columns past the edge repeat the first, and are never stored.
    const int row_0 = {{ corner[1] }}, col_0 = {{ corner[2] }};
{% for i in down %}
    const bool has_row{{ i }} = row_0 + {{ rows[i] }} < m;
    const index_t row{{ i }} = has_row{{ i }} ? row_0 + {{ rows[i] }} : row_0;
{% endfor %}
{% for j in across %}
    const bool has_col{{ j }} = col_0 + {{ cols[j // each] + j % each }} < n;
    const uint col{{ j }} = has_col{{ j }} ? col_0 + {{ cols[j // each] + j % each }} : col_0;
    const uint image{{ j }} = IMAGE_OF(col{{ j }}), pixel{{ j }} = col{{ j }} - image{{ j }} * period;
{% endfor %}
{% for i in down %}
   {% for j in vectors %} v{{ i }}_{{ j }} *= alpha;{% endfor %}

{% endfor %}
    if (terms & ROW_BIAS) {
{% for i in down %}
      const sum1 bias{{ i }} = out_load1(row_bias + (row_bias_at + {{ corner[0] }} * row_bias_step + row{{ i }} * row_bias_down));
     {% for j in vectors %} v{{ i }}_{{ j }} += bias{{ i }};{% endfor %}

{% endfor %}
    }
    for (int rest = (terms & (COL_BIAS | RESIDUAL)) | (beta != 0 ? OLD_C : 0); rest != 0; rest &= rest - 1) {
      const int term = rest & -rest;
#define OF_TERM(bias, added, old) (term == COL_BIAS ? (bias) : term == RESIDUAL ? (added) : (old))
      __global const out_t *base = OF_TERM(col_bias, residual, (__global const out_t *)c);
      const index_t start = OF_TERM(col_bias_at + {{ corner[0] }} * col_bias_step, residual_at + {{ corner[0] }} * residual_step, c_at + {{ corner[0] }} * c_step);
      const index_t by_row = OF_TERM(0, residual_down, ldc), by_image = OF_TERM(0, residual_image, c_image);
      const index_t by_pixel = OF_TERM(col_bias_across, residual_across, 1);
      const sum1 scale = term == OLD_C ? beta : 1;
#undef OF_TERM
{% for j in across %}
      const index_t term{{ j }} = start + image{{ j }} * by_image + pixel{{ j }} * by_pixel;
{% for i in down %}
      v{{ i }}_{{ j // each }}{{ part(parts, j % each) }} += scale * out_load{{ a }}{{ span }}(base + (term{{ j }} + row{{ i }} * by_row));
{% endfor %}
{% endfor %}
    }
{{ activate(grid("v", down, vectors), w) -}}
{% if curve %}
    if (terms & LATE_RESIDUAL) {
{% for j in across %}
      __global const out_t *late{{ j }} = residual + (residual_at + {{ corner[0] }} * residual_step + image{{ j }} * residual_image + pixel{{ j }} * residual_across);
{% for i in down %}
      v{{ i }}_{{ j // each }}{{ part(parts, j % each) }} += out_load{{ a }}{{ span }}(late{{ j }} + row{{ i }} * residual_down);
{% endfor %}
{% endfor %}
    }
{% endif %}
{% if output == "f16" %}
{{ watch(grid("v", down, vectors), w) -}}
{% endif %}
{% for j in across if stores %}
    __global out_t *to{{ j }} = c + (c_at + {{ corner[0] }} * c_step + image{{ j }} * c_image + pixel{{ j }});
{% endfor %}
{% for i in down if stores %}
{% for j in across %}
    if (has_row{{ i }} && has_col{{ j }}) out_store{{ a }}{{ span }}(v{{ i }}_{{ j // each }}{{ part(parts, j % each) }}, to{{ j }} + row{{ i }} * ldc);
{% endfor %}
{% endfor %}
  }
{% endmacro %}

{# The same with whole vectors where they are aligned, and else element by element. All of those
   at once would take too many registers. #}
{% macro finish(corner, rows, cols, w) %}
{% if w > 1 %}
  if (EPILOGUE_ALIGNED({{ w }})) {
{{ apply(corner, rows, cols, w, w, "a") }}  } else {
{% endif %}
{% for j in range(cols | length) %}
{{ apply(corner, rows, cols, w, 1, "", true, j) -}}
{% endfor %}
{% if w > 1 %}
  }
{% endif %}
{% endmacro %}
