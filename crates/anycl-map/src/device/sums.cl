
// The passes that follow a scatter or a scan. Each works on `count` values from `offset` on.
#define PASS(name)                                                                    \
  __kernel void name(const uint first_group, const uint all_groups,                   \
                     __global total_t *restrict values, const size_type offset,       \
                     const size_type count, __global total_t *restrict totals, const uint part)
#define BEGIN                                                     \
  const uint item = get_local_id(0), items = get_local_size(0);   \
  int flag = 0, *const bad = &flag;                               \
  values += offset

#if SCATTER
// Adds `part` copies of the bins to them, in order. A serial work-item takes a run of bins.
PASS(anycl_merge) {
  BEGIN;
#if SERIAL
  const size_t first = (size_t)GROUP_ID * RUN_LENGTH, left = count - first;
  const size_t end = first + (left < RUN_LENGTH ? left : RUN_LENGTH);
  for (uint copy = 0; copy < part; copy++, totals += count)
    for (size_t bin = first; bin < end; bin++) values[bin] = COMBINE(bad, values[bin], totals[bin]);
#else
  const size_t bin = (size_t)GROUP_ID * items + item;
  if (bin >= count) return;
  total_t total = values[bin];
  for (uint copy = 0; copy < part; copy++, totals += count) total = COMBINE(bad, total, totals[bin]);
  values[bin] = total;
#endif
}
#else
// Each work-item scans a block of `part` values, and stores its total.
PASS(anycl_scan) {
  BEGIN;
  const uint block = GROUP_ID * items + item, first = block * part;
  if (first >= count) return;
  total_t total = 0;
  for (uint at = first, end = min(first + part, (uint)count); at < end; at++)
    values[at] = total = COMBINE(bad, total, values[at]);
  totals[block] = total;
}

// Each work-group adds to one block, from the second on, the scanned total of those before it.
PASS(anycl_carry) {
  BEGIN;
  const uint first = (GROUP_ID + 1) * part, end = min(first + part, (uint)count);
  const total_t before = totals[GROUP_ID];
  for (size_t at = first + item; at < end; at += items) values[at] = COMBINE(bad, before, values[at]);
}
#endif
