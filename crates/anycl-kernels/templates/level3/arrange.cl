
#define TILE {{ tile }}
{% set get = "GET_SUM" if merges else "GET" %}
#define TERM(i, j) scale(alpha, ELEMENT({{ get }}, a, origin, top + (i), left + (j)))
#define WANTED(i, j) ((i) < rows && (j) < cols && !MISSING(c_is, i, j))
#define VALUE(i, j) (is_zero(alpha) ? ZERO \
  : c_is & FOLDED ? TERM(i, j) + conjugate(TERM(j, i), c_is & HERMITIAN) : TERM(i, j))

void put(__global out_t *c, index_t at, index_t twin, int is, bool diagonal, value_t v, value_t beta) {
  update(c, at, is, diagonal, v, beta);
{% if complex %}
  if (is & (TWIN | NEGATIVE_TWIN)) SET(c, at + twin, is & TWIN ? (value_t)(-v.y, v.x) : (value_t)(v.y, -v.x));
{% endif %}
}
#define PUT_AT(i, j, v) put(c, target + (i) * c_down + (j), c_down / 2, c_is, (i) == (j), v, beta)
// The place in a tile of one of its slots, which go down strips of 2^bits columns.
#define ROW_OF(slot) (((slot) >> bits) % TILE)
#define COL_OF(slot) (((slot) & ((1u << bits) - 1)) | ((slot) / TILE >> bits << bits))

// Sets a row-major C to alpha times the block of A at (top, left), plus beta times C.
__kernel void anycl_arrange(GRID_ARGUMENTS, const uint rows, const uint cols, const index_t tiles,
    const uint top, const uint left, FACTOR_ARGUMENT(alpha), FACTOR_ARGUMENT(beta), LIST_ARGUMENT,
    MATRIX_ARGUMENT(const {{ "sum1" if merges else "in_t" }}, a), MATRIX_ARGUMENT(out_t, c)) {
  const uint down = (rows + TILE - 1) / TILE, across = (cols + TILE - 1) / TILE;
  for (index_t tile = GROUP_ID; tile < tiles; tile += all_groups) {
    const index_t band = tile / across, item = band / down;
    const uint row = (band - item * down) * TILE, col = (tile - band * across) * TILE;
    if (MISSING(c_is, row, col)) continue;
    const index_t origin = ORIGIN(a, item), target = ORIGIN(c, item);
    FACTORS(item);
    const uint height = min(rows - row, (uint)TILE), width = min(cols - col, (uint)TILE);
    // Most tiles lie to one side of every diagonal, and are spared the tests for each element.
    const uint i0 = top + row, j0 = left + col;
    const bool crosses = ((a_is & (LOWER | UPPER)) && i0 < j0 + width && j0 < i0 + height)
                      || ((c_is & (LOWER | UPPER)) && row == col);
    if (!crosses && is_zero(alpha) && is_zero(beta) && !(c_is & (TWIN | NEGATIVE_TWIN))) {
      for (uint i = get_local_id(0) / TILE; i < height; i += {{ [items // tile, 1] | max }}) {
        __global out_t *line = c + PARTS * (target + (row + i) * c_down + col);
        for (uint j = get_local_id(0) % TILE; j < width; j += {{ [items, tile] | min }}) SET(line, j, ZERO);
      }
      continue;
    }
    if (!crosses && !(c_is & FOLDED) && !is_zero(alpha)) {
      const bool mirrored = MISSING(a_is, i0, j0);
      const bool conjugated = ((a_is & CONJUGATE) != 0) != (mirrored && (a_is & HERMITIAN));
      const index_t below = mirrored ? a_across : a_down, beside = mirrored ? a_down : a_across;
{% if items == 1 %}
      for (uint i = 0; i < height; ++i) {
        const index_t from = origin + (i0 + i) * below + j0 * beside, to = target + (row + i) * c_down + col;
        for (uint j = 0; j < width; ++j)
          put(c, to + j, c_down / 2, c_is, false, scale(alpha, conjugate({{ get }}(a, from + j * beside), conjugated)), beta);
      }
{% else %}
      // Where A is read down its columns, neighbours take a patch 8 wide, which is a short run both ways.
      const uint bits = beside == 1 ? 5 : 3;
      const index_t from = origin + i0 * below + j0 * beside, to = target + row * c_down + col;
      for (uint slot = get_local_id(0); slot < TILE * TILE; slot += 4 * ITEMS) {
{% for e in range(4) %}
        const uint i{{ e }} = ROW_OF(slot + {{ e }} * ITEMS), j{{ e }} = COL_OF(slot + {{ e }} * ITEMS);
        const value_t v{{ e }} = i{{ e }} < height && j{{ e }} < width ? {{ get }}(a, from + i{{ e }} * below + j{{ e }} * beside) : ZERO;
{% endfor %}
{% for e in range(4) %}
        if (i{{ e }} < height && j{{ e }} < width)
          put(c, to + i{{ e }} * c_down + j{{ e }}, c_down / 2, c_is, false, scale(alpha, conjugate(v{{ e }}, conjugated)), beta);
{% endfor %}
      }
{% endif %}
      continue;
    }
{% if items == 1 %}
    for (uint i = row; i < row + height; ++i)
      for (uint j = col; j < col + width; ++j)
        if (WANTED(i, j)) PUT_AT(i, j, VALUE(i, j));
{% else %}
    const uint bits = c_is & FOLDED ? 3 : 5;
    for (uint slot = get_local_id(0); slot < TILE * TILE; slot += 4 * ITEMS) {
{% for e in range(4) %}
      const uint i{{ e }} = row + ROW_OF(slot + {{ e }} * ITEMS), j{{ e }} = col + COL_OF(slot + {{ e }} * ITEMS);
      const value_t v{{ e }} = WANTED(i{{ e }}, j{{ e }}) ? VALUE(i{{ e }}, j{{ e }}) : ZERO;
{% endfor %}
{% for e in range(4) %}
      if (WANTED(i{{ e }}, j{{ e }})) PUT_AT(i{{ e }}, j{{ e }}, v{{ e }});
{% endfor %}
    }
{% endif %}
  }
}
