---
- name: Examine the cluster
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: doctor}

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: observe}

    - name: Probe the fabric
      ansible.builtin.import_tasks: steps.yml

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
