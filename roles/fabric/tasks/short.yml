---
- name: See that the fabric is idle
  railyard.cluster.step:
    name: measure.steps.short_survey
  register: fabric_surveyed

- name: Test the fabric briefly
  ansible.builtin.include_tasks: tests.yml
  when: fabric_surveyed.proceed | default(false)
