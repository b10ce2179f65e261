---
- name: Wait for the nodes and observe them
  railyard.cluster.step:
    name: hosts.steps.observe

- name: Load the kernel modules that the GPUs lack
  railyard.cluster.step:
    name: hosts.steps.prepare
  become: true
  register: hosts_prepared

- name: Observe the prepared nodes
  railyard.cluster.step:
    name: core.observation.observe
  when: hosts_prepared.proceed | default(false)
