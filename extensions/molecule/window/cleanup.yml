---
- name: Remove the model and its engine
  hosts: node1,node2
  gather_facts: false
  tasks:
    - name: Remove the files
      ansible.builtin.file:
        path: "{{ lab_files }}"
        state: absent

- name: Close the window
  ansible.builtin.import_playbook: ../../../playbooks/teardown.yml
