---
# The three nodes of `make lab-up`.
railyard:
  hosts:
    node1:
      ansible_host: 198.18.0.11
    node2:
      ansible_host: 198.18.0.12
    node3:
      ansible_host: 198.18.0.13
  vars:
    ansible_user: lab
    ansible_python_interpreter: /usr/bin/python3
    # That file sends SSH through the lab's namespace. While the lab is down it is absent, and ssh refuses to run.
    ansible_ssh_common_args: -F /run/railyard-lab/lab/ssh_config

    railyard_model: HuggingFaceTB/SmolLM2-135M-Instruct
    railyard_engine: transformers
    railyard_venv: /opt/venv
    # The nodes share the kernel of a host that may have no NFS server.
    railyard_weights_method: copy
    # Three engines share the host's cores, and more threads would only spin.
    railyard_env:
      OMP_NUM_THREADS: 1

    # For runs in containers: the nodes' Docker has this image, and these mounts bring the engines into it.
    lab_image: localhost/railyard-lab/serving:1
    lab_venv_mounts: "{{ (lookup('file', '/run/railyard-lab/lab/inventory.json') | from_json).railyard.vars.lab_venv_mounts }}"
