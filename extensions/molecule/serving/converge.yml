---
- name: Install the program
  hosts: railyard
  gather_facts: false
  tasks:
    - name: Copy it to every node
      ansible.builtin.copy:
        src: three_ranks.py
        dest: /var/tmp/three_ranks.py
        mode: "0644"

- name: Serve it
  ansible.builtin.import_playbook: railyard.cluster.deploy
