---
scenario:
  name: faults
  # Each test deploys and tears down by itself.
  test_sequence: [verify]
