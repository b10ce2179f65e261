---
- name: Deploy and benchmark
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: site}

    - name: Find the baseline
      ansible.builtin.import_role: {name: railyard.cluster.bench, tasks_from: baseline}

    - name: Bring the deployment up to date
      ansible.builtin.import_role: {name: railyard.cluster.deploy, tasks_from: steps}

    - name: Take the lease
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: claim}

    - name: Measure the model, and apply the gates
      ansible.builtin.import_role: {name: railyard.cluster.bench, tasks_from: steps}

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
