---
- name: Resume tenants that an interrupted window left paused
  railyard.cluster.step:
    name: window.steps.settle
