---
scenario:
  name: doctor
  # The doctor creates nothing, and the tests show that a second run changes nothing.
  test_sequence: [converge, verify]
