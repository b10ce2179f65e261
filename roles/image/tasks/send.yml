---
- name: Save the image on the head
  railyard.cluster.step:
    name: containers.send.stage

- name: Offer the image
  railyard.cluster.step:
    name: containers.send.offer

- name: Start to copy the image
  railyard.cluster.step:
    name: containers.send.start

- name: Wait for the image to arrive
  railyard.cluster.step:
    name: containers.send.wait

- name: End the offer
  railyard.cluster.step:
    name: containers.send.close

- name: Load the image on the workers
  railyard.cluster.step:
    name: containers.send.load

- name: Delete the image's archives
  railyard.cluster.step:
    name: containers.send.unstage
