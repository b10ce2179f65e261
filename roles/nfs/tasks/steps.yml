---
- name: Export the weights from the head
  railyard.cluster.step:
    name: nfs.steps.share
  become: true

- name: Mount the weights on the workers
  railyard.cluster.step:
    name: nfs.steps.mount
  become: true
