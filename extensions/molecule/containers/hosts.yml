---
- name: Use the hosts role alone
  hosts: railyard
  gather_facts: false
  roles:
    - railyard.cluster.hosts
