---
- name: Use the image role alone
  hosts: railyard
  gather_facts: false
  roles:
    - railyard.cluster.image
