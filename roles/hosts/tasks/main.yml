---
- name: Prepare the hosts
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: hosts}

    - name: Wait for the nodes and prepare them
      ansible.builtin.import_tasks: steps.yml

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
