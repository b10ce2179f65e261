---
- name: Use the weights role alone
  hosts: railyard
  gather_facts: false
  roles:
    - railyard.cluster.weights
