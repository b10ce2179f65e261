---
- name: Serve the model and benchmark it
  ansible.builtin.import_playbook: playbooks/site.yml
