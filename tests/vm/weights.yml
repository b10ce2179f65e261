---
- name: Share the weights
  hosts: railyard
  gather_facts: false
  roles:
    - railyard.cluster.nfs
