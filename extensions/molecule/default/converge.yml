---
- name: Serve the model and benchmark it
  ansible.builtin.import_playbook: ../../../site.yml
  # Measuring again would take a minute, and says nothing about what changes.
  tags: [molecule-idempotence-notest]

- name: Deploy again
  ansible.builtin.import_playbook: railyard.cluster.deploy
