---
- name: Open the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
  vars: {run_flow: doctor}

- name: Examine the saved observations
  railyard.cluster.step:
    name: doctor.replay.replay

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: record}
