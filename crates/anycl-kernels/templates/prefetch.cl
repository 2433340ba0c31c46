// The standard prefetch() does nothing on the common CPU runtimes.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const __private void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif
// Marks a loop that is not worth the compiler's time to unroll or vectorise.
#ifdef __clang__
#define PLAIN _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define PLAIN
#endif
