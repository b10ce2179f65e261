---
- name: Read the settings
  railyard.cluster.open_run:
    flow: "{{ run_flow }}"
