# Settings for test_chapters.py, on top of the quick profile.

# Far from the defaults. A chapter takes the names that it has, and must run or refuse at once.
far:
  noisy: {n: 10.0, seed: 1}
  precise: {n: 1.0e+9, m: 400, seed: 2}
  other-rod: {theta: 0.05, T: 0.2, beta: 0.75, m: 30, seed: 3}

# Where halving a number, or the like, will not do: what to change, and on top of which settings.
changes: {}
