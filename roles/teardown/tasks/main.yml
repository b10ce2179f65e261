---
- name: Tear down
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: teardown}

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: observe}

    - name: Take the lease
      railyard.cluster.step:
        name: teardown.steps.claim

    - name: Stop jobs and containers
      railyard.cluster.step:
        name: teardown.steps.workloads

    - name: Remove mounts and volumes
      railyard.cluster.step:
        name: teardown.steps.mounts
      become: true

    - name: Remove exports
      railyard.cluster.step:
        name: teardown.steps.exports
      become: true

    - name: Remove files
      railyard.cluster.step:
        name: teardown.steps.files
      become: true

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
