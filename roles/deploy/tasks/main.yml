---
- name: Deploy
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: deploy}

    - name: Bring the deployment up to date
      ansible.builtin.import_tasks: steps.yml

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
