---
- name: Begin to fetch the image
  railyard.cluster.step:
    name: containers.steps.begin
  register: image_wanted

- name: Bring and prove the image
  ansible.builtin.include_tasks: bring.yml
  when: image_wanted.proceed | default(false)
