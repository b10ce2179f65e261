---
- name: Read the baseline from the head
  railyard.cluster.step:
    name: tasks.baseline.read_from_head
