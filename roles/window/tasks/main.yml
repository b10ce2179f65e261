---
# The run takes no lease, so that another can attach. The nodes hold it for as long as their arms are live.
- name: Run the window
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: open}
      vars: {run_flow: window}

    - name: Find the baseline
      ansible.builtin.import_role: {name: railyard.cluster.bench, tasks_from: baseline}

    - name: Observe the nodes
      ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: observe}

    - name: Settle what an earlier window owes
      ansible.builtin.import_tasks: settle.yml

    - name: Download the models
      railyard.cluster.step:
        name: window.steps.download

    - name: Look for an open window, and survey the arms
      railyard.cluster.step:
        name: window.steps.survey

    - name: Rehearse
      railyard.cluster.step:
        name: window.steps.rehearse

    - name: Launch the arms
      railyard.cluster.step:
        name: window.steps.launch
      register: window_launched

    - name: Advance each multi-node arm
      ansible.builtin.include_tasks: advance.yml
      loop: "{{ range(window_launched.proceed | default(0) | int) | list }}"
      loop_control:
        loop_var: window_arm_number

    - name: Wait until the nodes are handed back, and collect
      railyard.cluster.step:
        name: window.steps.collect

- name: Close the run
  ansible.builtin.import_role: {name: railyard.cluster.run, tasks_from: close}
