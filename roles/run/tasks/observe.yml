---
- name: Observe the nodes
  railyard.cluster.step:
    name: core.observation.observe
