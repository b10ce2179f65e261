---
- name: Examine the deployment
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: status}

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.hosts, tasks_from: steps}

    - name: Settle what a window owes
      ansible.builtin.import_role: {name: railyard.cluster.window, tasks_from: settle}

    - name: Examine every rank
      railyard.cluster.step:
        name: serve.health.status

    - name: Take the lease, if ranks are to be healed
      railyard.cluster.step:
        name: serve.heal.decide
      register: status_healing

    - name: Restart the ranks
      ansible.builtin.include_role: {name: railyard.cluster.deploy, tasks_from: change}
      when: status_healing.proceed | default(false)

    - name: Note what was healed
      railyard.cluster.step:
        name: serve.heal.note

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
