---
- name: Observe and check the nodes
  ansible.builtin.import_role: {name: railyard.cluster.hosts, tasks_from: steps}

- name: Settle what a window owes
  ansible.builtin.import_role: {name: railyard.cluster.window, tasks_from: settle}

- name: Take the lease, if anything is to change
  railyard.cluster.step:
    name: core.lease.claim_if_changing
  register: deploy_changes

- name: Make the changes
  ansible.builtin.include_tasks: change.yml
  when: deploy_changes.proceed | default(false)

- name: Ask the unchanged deployment for a completion
  railyard.cluster.step:
    name: serve.health.unchanged
