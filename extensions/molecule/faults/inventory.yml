---
railyard:
  vars:
    railyard_name: faults
    railyard_venv: ""
    railyard_ssh_timeout: 5
    railyard_fabric_join_timeout: 15
    railyard_transfer_stall_timeout: 5
    # A lost node is noticed in seconds, where the defaults take a minute.
    ansible_timeout: 5
    ansible_ssh_args: -o ControlMaster=auto -o ControlPersist=60s -o ServerAliveInterval=2
