---
# Each node has another way to run containers. Only Podman's lacks the image, and gets the head's.
# lab_runtime is what Railyard should arrive at.
railyard:
  hosts:
    node1:  # Docker, as a member of its group who has no sudo
      ansible_user: plain
      lab_runtime: docker
    node2:  # Docker through sudo
      lab_runtime: sudo-docker
    node3:  # rootless Podman
      railyard_container_runtime: podman
      lab_runtime: podman
  vars:
    railyard_name: boxed
    railyard_image: "{{ lab_image }}"
    railyard_image_from_head: true
    railyard_container_mounts: "{{ lab_venv_mounts }}"
    railyard_venv: ""
    railyard_secret_env: {PLANTED_TOKEN: planted-in-a-container}
