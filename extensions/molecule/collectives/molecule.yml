---
scenario:
  name: collectives
  # A measurement changes nothing the first time, which the tests check.
  test_sequence:
    - converge
    - verify
    - cleanup
