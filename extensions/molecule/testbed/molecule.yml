---
scenario:
  name: testbed
  # The last test is the teardown.
  test_sequence: [converge, idempotence, verify]
