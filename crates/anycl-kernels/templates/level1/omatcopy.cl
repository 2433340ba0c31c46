{% include "level1/lanes.cl" %}
{% set run = width // parts %}

#define DOWN {{ tile[0] }}
#define ACROSS {{ tile[1] }}
{% if scaled %}
#define CHANGE(k, v) scale_##k(alpha, conjugate_##k(v, flags & 1))
{% else %}
#define CHANGE(k, v) conjugate_##k(v, flags & 1)
{% endif %}
#define SOURCE(row, col) PLACE(from, {{ "(col) * from_ld + (row)" if transposed else "(row) * from_ld + (col)" }})
#define TARGET(row, col) PLACE(to, (row) * to_ld + (col))
{% if solo and transposed %}

// Two rows of a square change the blocks of a size that lie off its diagonal. Doing so for each
// size transposes it.
{% set int = "short" if raw else "long" if input == "f64" else "int" %}
{% for size in [1, 2, 4, 8] if size < run %}
{% set n = size * parts %}
#define EXCHANGE{{ size }}(a, b) { \
  const {{ int }}{{ width }} off = ({{ int }}{{ width }})({% for e in range(width) %}{{ "" if loop.first else ", " }}{{ -(e // n % 2) }}{% endfor %}); \
  const run_t t = select(a, b.s{% for e in range(width) %}{{ part(width, e - e // n % 2 * n)[2:] }}{% endfor %}, off); \
  b = select(a.s{% for e in range(width) %}{{ part(width, e + n - e // n % 2 * n)[2:] }}{% endfor %}, b, off); \
  a = t; }
{% endfor %}
{% endif %}

__kernel void anycl_omatcopy(GRID_ARGUMENTS, const index_t all_rows, const index_t all_cols, const int flags, FACTOR_ARGUMENT(alpha),
    __global const in_t *restrict from, const index_t from_at, const index_t from_ld, const index_t from_step,
    __global out_t *restrict to, const index_t to_at, const index_t to_ld, const index_t to_step) {
  const value_t alpha = FACTOR(alpha);
  const bool wanted = {{ "!is_zero(alpha)" if scaled else "true" }};
  const uint across = (all_cols - 1) / ACROSS + 1, down = (all_rows - 1) / DOWN + 1, group = GROUP_ID;
  const index_t top = (index_t)(group / across % down) * DOWN, left = (index_t)(group % across) * ACROSS;
  const int rows = all_rows - top < DOWN ? (int)(all_rows - top) : DOWN;
  const int cols = all_cols - left < ACROSS ? (int)(all_cols - left) : ACROSS;
  from = PLACE(SOURCE(top, left), from_at + group / across / down * from_step);
  to = PLACE(TARGET(top, left), to_at + group / across / down * to_step);
{% if solo %}
  const bool stream = (flags & {{ stream }}) && CAN_STREAM(to) && CAN_STREAM(TARGET(1, 0));
  const int whole_rows = {{ "rows - rows % RUN" if transposed else "rows" }}, whole_cols = wanted ? cols - cols % RUN : 0;
  for (int row = 0; row < whole_rows; row += {{ run if transposed else 1 }})
    for (int col = 0; col < whole_cols; col += RUN) {
{% set lines = range(run if transposed else 1) %}
{% for i in lines %}
{% if transposed %}
      PREFETCH(SOURCE(row + 2 * RUN, col + {{ i }}));
{% endif %}
      run_t v{{ i }} = CHANGE(run, load_run(SOURCE(row, col + {{ i }})));
{% endfor %}
{% for size in [8, 4, 2, 1] if size < lines | length %}
     {% for i in lines if i // size % 2 == 0 %} EXCHANGE{{ size }}(v{{ i }}, v{{ i + size }}){% endfor %}

{% endfor %}
      if (stream) {
{% for i in lines %}
        stream_run(v{{ i }}, TARGET(row + {{ i }}, col));
{% endfor %}
      } else {
{% for i in lines %}
        store_run(v{{ i }}, TARGET(row + {{ i }}, col));
{% endfor %}
      }
    }
  for (int row = whole_cols == cols ? whole_rows : 0; row < rows; ++row)
    for (int col = row < whole_rows ? whole_cols : 0; col < cols; ++col) {
      one_t v = 0;
      if (wanted) v = CHANGE(one, load_one(SOURCE(row, col)));
      store_one(v, TARGET(row, col));
    }
{% else %}
{% set side = tile[0] %}
{% set lines = range(0, side, [items // side, side] | min) %}
  const int x = get_local_id(0) % DOWN, y = get_local_id(0) / DOWN;
  const int length = {{ "rows" if transposed else "cols" }}, lines = {{ "cols" if transposed else "rows" }};
  from = PLACE(from, y * from_ld + x);
{% for i in lines %}
  one_t v{{ i }} = 0;
  if (wanted && x < length && y + {{ i }} < lines) v{{ i }} = load_one(PLACE(from, {{ i }} * from_ld));
{% endfor %}
{% if transposed %}
  __local one_t tile[DOWN][DOWN + {{ 2 if raw else 1 }}];
{% for i in lines %}
  tile[y + {{ i }}][x] = v{{ i }};
{% endfor %}
  barrier(CLK_LOCAL_MEM_FENCE);
{% for i in lines %}
  v{{ i }} = tile[x][y + {{ i }}];
{% endfor %}
{% endif %}
  to = TARGET(y, x);
{% for i in lines %}
  if (x < cols && y + {{ i }} < rows) store_one(CHANGE(one, v{{ i }}), TARGET({{ i }}, 0));
{% endfor %}
{% endif %}
}
