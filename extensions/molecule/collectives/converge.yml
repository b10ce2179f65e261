---
- name: Test collectives inside the serving image
  hosts: railyard
  gather_facts: false
  vars:
    railyard_image: "{{ lab_image }}"
    railyard_container_mounts: "{{ lab_venv_mounts }}"
  tasks:
    - name: Measure the fabric
      ansible.builtin.import_role: {name: railyard.cluster.fabric}
