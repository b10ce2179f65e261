---
ansible:
  playbooks:
    cleanup: cleanup.yml

scenario:
  name: window
  # A window measures afresh each time, so there is no idempotence to test.
  test_sequence:
    - converge
    - verify
    - cleanup
