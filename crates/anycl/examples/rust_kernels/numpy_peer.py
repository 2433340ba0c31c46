"""Prints NumPy's least times, in milliseconds, for a histogram and a prefix sum."""

import sys
import timeit

import numpy as np

count, bins = int(sys.argv[1]), int(sys.argv[2])
x = np.random.default_rng(1).random(count, dtype=np.float32)
sums = np.empty_like(x)
# NumPy is given the bin of each element ready-made, which is its fastest way.
keys = (x * bins).astype(np.intp)
histogram = timeit.repeat(lambda: np.bincount(keys), number=1, repeat=30)
scan = timeit.repeat(lambda: np.cumsum(x, out=sums), number=1, repeat=30)
print(1e3 * min(histogram), 1e3 * min(scan))
