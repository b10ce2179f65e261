---
# Each test sets up its fault before its own run, so there is no converge.
scenario:
  name: weights
  test_sequence:
    - verify
    - cleanup
