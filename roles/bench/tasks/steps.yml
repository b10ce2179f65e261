---
- name: Run the benchmark tasks
  railyard.cluster.step:
    name: tasks.steps.measure

- name: Apply the gates
  railyard.cluster.step:
    name: tasks.steps.gate
