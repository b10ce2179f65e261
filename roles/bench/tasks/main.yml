---
- name: Benchmark
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: bench}

    - name: Find the baseline
      ansible.builtin.import_tasks: baseline.yml

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: observe}

    - name: Settle what a window owes
      ansible.builtin.import_role: {name: railyard.cluster.window, tasks_from: settle}

    - name: Take the lease
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: claim}

    - name: Measure the fabric
      ansible.builtin.import_role: {name: railyard.cluster.fabric, tasks_from: steps}

    - name: Measure the storage
      ansible.builtin.import_role: {name: railyard.cluster.weights, tasks_from: storage, rolespec_validate: false}

    - name: Measure the model, and apply the gates
      ansible.builtin.import_tasks: steps.yml

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
