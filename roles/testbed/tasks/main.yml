---
- name: Build the test bed and run its tests
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: testbed}

    - name: Observe and check the nodes
      ansible.builtin.import_role: {name: railyard.cluster.hosts, tasks_from: steps}

    - name: Settle what a window owes
      ansible.builtin.import_role: {name: railyard.cluster.window, tasks_from: settle}

    - name: Take the lease
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: claim}

    - name: Probe the links
      ansible.builtin.import_role: {name: railyard.cluster.doctor, tasks_from: steps}

    - name: Bring the image
      ansible.builtin.import_role: {name: railyard.cluster.image, tasks_from: steps}

    - name: Build and test
      ansible.builtin.import_tasks: steps.yml

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
