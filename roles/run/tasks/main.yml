---
- name: Observe
  ignore_errors: true  # noqa: ignore-errors (failures become findings, and closing the run fails for them)
  ignore_unreachable: true
  block:
    - name: Open the run
      ansible.builtin.import_tasks: open.yml
      vars: {run_flow: observe}

    - name: Observe the nodes
      ansible.builtin.import_tasks: observe.yml

- name: Close the run
  ansible.builtin.import_tasks: close.yml
