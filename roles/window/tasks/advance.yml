---
- name: Wait until all of the arm's nodes have checked themselves
  railyard.cluster.step:
    name: window.steps.gather

- name: Start its ranks, unless one was refused
  railyard.cluster.step:
    name: window.steps.start

- name: Wait for its tasks
  railyard.cluster.step:
    name: window.steps.serve

- name: Stop its other ranks
  railyard.cluster.step:
    name: window.steps.stop
