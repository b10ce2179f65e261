---
- name: Put the weights on every node
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: weights}

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: observe}

    - name: Take the lease, if there is anything to change
      railyard.cluster.step:
        name: core.lease.claim_if_changing
      register: weights_claim

    - name: Get the serving image, in which the weights are verified
      ansible.builtin.import_role: {name: railyard.cluster.image, tasks_from: steps, rolespec_validate: false}
      when: weights_claim.proceed | default(false)

    - name: Get, share and verify the weights
      ansible.builtin.import_tasks: steps.yml
      when: weights_claim.proceed | default(false)

    - name: Give the lease back
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: release}

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
