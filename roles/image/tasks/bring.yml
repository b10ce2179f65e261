---
- name: Pull or load the image
  railyard.cluster.step:
    name: containers.steps.fetch
  register: image_to_send

- name: Send the head's image to the workers
  ansible.builtin.include_tasks: send.yml
  when: image_to_send.proceed | default(false)

- name: Compare the images, and look at the GPUs from a container
  railyard.cluster.step:
    name: containers.steps.verify
