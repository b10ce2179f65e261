---
- name: Install perftest where that is allowed
  railyard.cluster.step:
    name: rdma.steps.install
  become: true

- name: Start perftest on every link
  railyard.cluster.step:
    name: rdma.steps.start

- name: Measure RDMA
  railyard.cluster.step:
    name: rdma.steps.wait

- name: Start a rank on every GPU
  railyard.cluster.step:
    name: collectives.steps.start

- name: Measure and check collectives
  railyard.cluster.step:
    name: collectives.steps.wait

- name: End what is left of the tests
  railyard.cluster.step:
    name: measure.steps.clean_up
