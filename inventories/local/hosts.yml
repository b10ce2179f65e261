---
# This machine as a one-node cluster. It needs no root, GPU or container runtime.
railyard:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
