// Long work is cut into launches, each of which starts at `first_group`.
#define GROUP_ID (first_group + (uint)get_group_id(0))

// Computes `count` elements from index `start` on. Each work-group takes `part` of them, and stores
// either all of them or, in a reduction, their total.
//
// With ROWS, the function takes its index as a row and column of `width` too. Multiplying by
// `magic` and shifting by `shift` divides by that.
//
// status[0] falls to the position of the first part with a fault, or without atomics to 0.
// status[1] is set if the driver cut a loop short.
__kernel void anycl_kernel(const uint first_group, const uint all_groups,
                           __global total_t *restrict out, const size_type offset,
                           volatile __global uint *restrict status, const size_type start,
                           const uint count, const uint part, const uint width, const uint magic,
                           const uint shift PARAMETERS) {
  const uint first = GROUP_ID * part, end = first + min(part, count - first);
  const uint item = get_local_id(0), items = get_local_size(0);
  int failed = 0, flag = 0, *const bad = &flag;
  uint row = 0, column = 0;
#if ROWS
#define LOCATE(i) (row = HIGH_PRODUCT(2 * (uint)(i), magic) >> shift, column = (i) - row * width)
#else
#define LOCATE(i) (void)0
#endif
#define EVALUATE(to, i) (flag = 0, to = ELEMENT(i), failed |= flag)
#define COMPUTE(to, i) (LOCATE(i), EVALUATE(to, i))

#if !defined(COMBINE) && !SERIAL
  for (uint at = first + item; at < end; at += items) COMPUTE(out[offset + at], start + at);
#elif !defined(COMBINE)
  for (uint at = first, run; at < end; at += run) {
    __global total_t *const to = out + offset + at;
    size_type i = start + at;
    LOCATE(i);
    run = ROWS ? min(end - at, width - column) : end - at;
#if WIDEST_VECTORS
#pragma clang loop vectorize_width(16)
#endif
    for (uint k = 0; k < run; k++, i++, column++) EVALUATE(to[k], i);
  }
#elif SERIAL
  total_t value, lanes[LANES];
  for (uint lane = 0; lane < LANES; lane++) lanes[lane] = START;
  for (uint at = first; at < end; at += LANES) {
    size_type i = start + at;
    for (uint lane = 0, run = min((uint)LANES, end - at); lane < run; lane++, i++) {
      COMPUTE(value, i);
      lanes[lane] = COMBINE(bad, lanes[lane], value);
    }
  }
  for (uint left = LANES / 2; left > 0; left /= 2)
    for (uint lane = 0; lane < left; lane++)
      lanes[lane] = COMBINE(bad, lanes[lane], lanes[lane + left]);
  out[GROUP_ID] = lanes[0];
#else
  __local total_t lanes[LANES];
  for (uint lane = item; lane < LANES; lane += items) {
    total_t value, total = START;
    for (uint at = first + lane; at < end; at += LANES) {
      COMPUTE(value, start + at);
      total = COMBINE(bad, total, value);
    }
    lanes[lane] = total;
  }
  // Written out, so that no barrier depends on a loop that the driver may cut short.
#define FOLD(left)                                    \
  barrier(CLK_LOCAL_MEM_FENCE);                       \
  for (uint lane = item; lane < left; lane += items)  \
    lanes[lane] = COMBINE(bad, lanes[lane], lanes[lane + left]);
  FOLD(128) FOLD(64) FOLD(32) FOLD(16) FOLD(8) FOLD(4) FOLD(2)
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) out[GROUP_ID] = COMBINE(bad, lanes[0], lanes[1]);
#endif

#if ATOMICS
  if (failed < 0) atomic_min(&status[0], first);
#else
  if (failed < 0) status[0] = 0;
#endif
#if LIMITS_LOOPS
  // Once such a driver has ended one loop, it ends every later one after a single round.
  uint rounds = 0;
  while (rounds < status[2]) rounds++;
  if (rounds != status[2]) status[1] = 1;
#endif
}
