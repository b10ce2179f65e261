---
- name: Write the record  # noqa: run-once[task]
  railyard.cluster.close_run:
  run_once: true
  register: run_closed

- name: Give the verdict  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ run_closed.cause }}"
  run_once: true
  when: run_closed.verdict == "fail"
