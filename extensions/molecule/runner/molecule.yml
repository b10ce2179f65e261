---
scenario:
  name: runner
  # The tests start the playbooks themselves, as AWX and as users with inventories of their own would.
  test_sequence: [verify]
