---
# Each node has another way to run containers. Only Podman's lacks the image, and gets the head's.
railyard:
  hosts:
    node1:  # Docker, as a member of its group who has no sudo
      ansible_user: plain
    node2:  # Docker through sudo
    node3:  # rootless Podman
      railyard_container_runtime: podman
  vars:
    railyard_name: boxed
    railyard_image: "{{ lab_image }}"
    railyard_image_from_head: true
    railyard_container_mounts: "{{ lab_venv_mounts }}"
    railyard_venv: ""
    railyard_weights_method: copy
