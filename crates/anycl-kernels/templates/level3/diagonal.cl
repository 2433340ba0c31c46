{# What both kernels for the diagonal blocks of a triangular matrix T share.

   For each block of SIDE rows, B becomes alpha (T B + S), or in a solve the X of T X = alpha B + S.
   S counts only with SUMS. No element is ever multiplied by the missing half of T. #}

#define SIDE {{ side }}
#define R {{ rows }}
#define DIAGONAL_ARGUMENTS const uint m, const uint n, const uint share, FACTOR_ARGUMENT(alpha), \
  MATRIX_ARGUMENT(const in_t, t), MATRIX_ARGUMENT(out_t, b), MATRIX_ARGUMENT(const sum1, s)

// A work-group has `share` columns of one block. An upper block is walked backwards, as a lower one.
#define LOCATE \
  const uint groups = (n + share - 1) / share, top = GROUP_ID / groups * SIDE; \
  const uint left = GROUP_ID % groups * share, side = min(m - top, (uint)SIDE); \
  const uint first = t_is & UPPER ? top + side - 1 : top; \
  const int forwards = t_is & UPPER ? -1 : 1; \
  const value_t alpha = FACTOR(alpha)
#define LINE(i) (first + forwards * (int)(i))
#define T_HAS(i, p) ((i) < side && (p) + (t_is & UNIT ? 1 : 0) <= (i))
