---
- name: Examine the lab
  ansible.builtin.import_playbook: railyard.cluster.doctor
