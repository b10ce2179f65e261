---
- name: Put a small model and its engine on two nodes
  hosts: node1,node2
  gather_facts: false
  tasks:
    - name: Copy the programs
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ lab_files }}/"
        mode: "0644"
        directory_mode: "0755"
      loop: [rank.py, ../../../tests/support/openai_server.py, ../../../tests/support/checkpoints.py]

    - name: Write the model
      ansible.builtin.command:
        argv: [python3, -B, -c, "import checkpoints; checkpoints.write_checkpoint('model')"]
        chdir: "{{ lab_files }}"
        creates: "{{ lab_files }}/model"

- name: Run the window
  ansible.builtin.import_playbook: ../../../playbooks/window.yml
