---
- name: Write the record and give the verdict  # noqa: run-once[task]
  railyard.cluster.close_run:
  run_once: true
