
// Long work is cut into launches, each of which starts at `first_group`.
#define GROUP_ID (first_group + (uint)get_group_id(0))

// Multiplying by a side's `magic` and shifting by its `shift` divides a number below 2^31 by it.
#define DIVIDE(number, side) (HIGH_PRODUCT(2 * (uint)(number), side##_magic) >> side##_shift)
#if PLANES
#define LOCATE(i) (row = DIVIDE(i, width), column = (i) - row * width, \
                   plane = DIVIDE(row, height), row -= plane * height)
#elif ROWS
#define LOCATE(i) (row = DIVIDE(i, width), column = (i) - row * width)
#else
#define LOCATE(i) (void)0
#endif

// Computes `value` for the index `i`, which is number `at` of the launch, and then does `use`.
#define EVALUATE(version, at, use) { flag = 0; ELEMENT(version, at); use; failed |= flag; }
#define COMPUTE(at, use) { const size_type i = start + at; LOCATE(i); EVALUATE(VERSION, at, use) }

// Computes `count` elements from index `start` on. Each work-group takes `part` of them, or in a
// scatter or a scan each work-item does.
//
// With MIXED, the proved version serves in a box of planes, rows and columns. Without ROWS, the
// columns of that box are positions in the launch.
//
// status[0] falls to the position of the first part with a fault, or without atomics to 0.
// status[1] falls to 0 if the driver cut a loop short.
__kernel void anycl_kernel(const uint first_group, const uint all_groups,
                           volatile __global uint *restrict status, const size_type start,
                           const uint count, const uint part, const uint width,
                           const uint width_magic, const uint width_shift PARAMETERS) {
  const uint item = get_local_id(0), items = get_local_size(0);
#if SCATTER || SCAN
  const uint chunk = GROUP_ID * items + item;
  if (chunk > (count - 1) / part) return;
#else
  const uint chunk = GROUP_ID;
#endif
  const uint first = chunk * part, end = first + min(part, count - first);
  int failed = 0, flag = 0, *const bad = &flag;
  uint plane = 0, row = 0, column = 0;
  PROLOGUE

#if SCATTER
  __global total_t *const copy = totals + (size_t)chunk * bins;
  for (size_type bin = 0; bin < bins; bin++) copy[bin] = 0;
#endif
#if SCATTER && SERIAL
  // The elements are computed apart from the additions, which cannot be vectorised.
  for (uint at = first; at < end; at += LANES) {
    size_type places[LANES], i = start + at;
    total_t amounts[LANES];
    const uint run = min((uint)LANES, end - at);
    for (uint k = 0; k < run; k++, i++) {
      LOCATE(i);
      EVALUATE(VERSION, 0, FAIL_IF(value.f0 >= bins); places[k] = value.f0; amounts[k] = value.f1)
    }
    if (failed < 0) break;
    for (uint k = 0; k < run; k++) copy[places[k]] = COMBINE(bad, copy[places[k]], amounts[k]);
  }
#elif SCATTER
  for (uint at = first; at < end; at++)
    COMPUTE(at, FAIL_IF(value.f0 >= bins);
            if (value.f0 < bins) copy[value.f0] = COMBINE(bad, copy[value.f0], value.f1))
#elif SCAN
  total_t total = 0;
  for (uint at = first; at < end; at++) COMPUTE(at, out0[at] = total = COMBINE(bad, total, value))
  totals[chunk] = total;
#elif !REDUCE && !SERIAL
  for (uint at = first + item; at < end; at += items) COMPUTE(at, STORE(at))
#elif !REDUCE && SHORT_ROWS
  for (size_t at = first; at < end; at++) COMPUTE(at, STORE(at))
#elif !REDUCE
  for (uint at = first, run; at < end; at += run) {
    size_type i = start + at;
    LOCATE(i);
    run = ROWS ? min(end - at, width - column) : end - at;
#define RUN(version) for (size_t k = at; k < (size_t)at + run; k++, i++, column++) \
                       EVALUATE(version, k, STORE(k))
#if MIXED
    const uint along = ROWS ? column : at;
    const bool ahead = plane >= from0 && plane < to0 && row >= from1 && row < to1 && along < to2;
    if (ahead) run = min(run, (along < from2 ? from2 : to2) - along);
    if (!ahead || along < from2) {
      RUN(CHECKED)
      continue;
    }
#endif
#if WIDEST_VECTORS
#pragma clang loop vectorize_width(16)
#endif
    RUN(VERSION)
  }
#elif SERIAL
  total_t lanes[LANES];
  for (uint lane = 0; lane < LANES; lane++) lanes[lane] = START;
  for (uint at = first; at < end; at += LANES) {
    size_type i = start + at;
    for (uint lane = 0, run = min((uint)LANES, end - at); lane < run; lane++, i++) {
      LOCATE(i);
      EVALUATE(VERSION, 0, lanes[lane] = COMBINE(bad, lanes[lane], WIDEN(value)))
    }
  }
  for (uint left = LANES / 2; left > 0; left /= 2)
    for (uint lane = 0; lane < left; lane++)
      lanes[lane] = COMBINE(bad, lanes[lane], lanes[lane + left]);
  out0[chunk] = lanes[0];
#else
  __local total_t lanes[LANES];
  for (uint lane = item; lane < LANES; lane += items) {
    total_t total = START;
    for (uint at = first + lane; at < end; at += LANES)
      COMPUTE(at, total = COMBINE(bad, total, WIDEN(value)))
    lanes[lane] = total;
  }
  // Written out, so that no barrier depends on a loop that the driver may cut short.
#define FOLD(left)                                    \
  barrier(CLK_LOCAL_MEM_FENCE);                       \
  for (uint lane = item; lane < left; lane += items)  \
    lanes[lane] = COMBINE(bad, lanes[lane], lanes[lane + left]);
  FOLD(128) FOLD(64) FOLD(32) FOLD(16) FOLD(8) FOLD(4) FOLD(2)
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) out0[chunk] = COMBINE(bad, lanes[0], lanes[1]);
#endif

#if ATOMICS
  if (failed < 0) atomic_min(&status[0], first);
#else
  if (failed < 0) status[0] = 0;
#endif
#if LIMITS_LOOPS
  // Once such a driver has ended one loop, it ends every later one after a single round. This one
  // is longer than any compiler unrolls.
  uint rounds = 0;
  while (rounds < (status[2] & 127)) rounds++;
  if (rounds != (status[2] & 127)) status[1] = 0;
#endif
}
