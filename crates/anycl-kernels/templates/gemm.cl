{# What every GEMM family shares: its arguments, and the numbering of its jobs. #}
{% include "types.cl" %}
{% if form.fused %}

{% include "epilogue.cl" %}
{% endif %}
{% if form.gathered or form.patches %}

{% include "window.cl" %}
{% endif %}

// C is row-major. There are `batch` products, each cut along K in `slices` of `depth`;
// slice s of product i writes matrix i * slices + s of C. Offsets and strides count elements.
#define GEMM_ARGUMENTS \
  const int m, const int n, const int k, const int batch, const int slices, const int depth, \
  const sum1 alpha, const sum1 beta, \
  __global const in_t *restrict a, const index_t a_at, const index_t lda, const index_t a_step, \
  __global const in_t *restrict b, const index_t b_at, const index_t ldb, const index_t b_step, \
  __global out_t *restrict c, const index_t c_at, const index_t ldc, const index_t c_step{{ " EPILOGUE_ARGUMENTS" if form.fused else "" }}{{ " WINDOW_ARGUMENTS" if form.gathered or form.patches else "" }}

// The offset of an operand's element at row or column e and depth p.
{% for x, access in [("a", form.a), ("b", form.b)] %}
#define {{ x }}_index(e, p) ((index_t)({{ "e" if access.major == "depth" else "p" }}) * ld{{ x }} + ({{ "p" if access.major == "depth" else "e" }}))
{% endfor %}
#define C_ALIGNED(w) ((c_at | ldc | c_step) % (w) == 0)

// One tile of one slice of one product.
typedef struct { int row, col, first, depth, item, target; } job_t;

#define CEIL_DIV(x, y) (((uint)(x) + (y) - 1) / (y))
#define JOBS(rows, cols) (CEIL_DIV(m, rows) * CEIL_DIV(n, cols) * batch * slices)
#define LOCATE(index, rows, cols, band) locate(index, rows, cols, band, m, n, k, slices, depth)

// Tiles are walked down bands of `band` rows, so that jobs in flight share operands in the cache.
job_t locate(uint index, uint rows, uint cols, uint band, int m, int n, int k, uint slices, int depth) {
  const uint down = CEIL_DIV(m, rows), across = CEIL_DIV(n, cols);
  const uint target = index / (down * across), tile = index % (down * across);
  const uint top = tile / across / band * band, height = min(band, down - top);
  const uint place = tile - top * across;
  job_t job;
  job.row = (top + place % height) * rows;
  job.col = place / height * cols;
  job.item = target / slices;
  job.first = target % slices * depth;
  job.depth = min(depth, k - job.first);
  job.target = target;
  return job;
}

#define A_ORIGIN(job) (a + a_at + job.item * a_step + a_index(0, job.first))
#define B_ORIGIN(job) (b + b_at + job.item * b_step + b_index(0, job.first))
#define C_ORIGIN(job) (c + c_at + job.target * c_step)
