---
- name: Serve from containers
  ansible.builtin.import_playbook: railyard.cluster.deploy
