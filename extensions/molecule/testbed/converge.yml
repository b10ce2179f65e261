---
- name: Build the test bed and run its tests
  ansible.builtin.import_playbook: railyard.cluster.testbed
