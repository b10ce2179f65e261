---
- name: Use the fabric role alone, as in a user's own playbook
  hosts: railyard
  gather_facts: false
  tasks:
    - name: Measure the fabric
      ansible.builtin.import_role: {name: railyard.cluster.fabric}
