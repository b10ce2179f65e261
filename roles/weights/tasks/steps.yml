---
- name: Download the model to the head
  railyard.cluster.step:
    name: weights.source.download

- name: Offer the weights to the workers that lack them
  railyard.cluster.step:
    name: weights.copy.offer

- name: Start copying the weights
  railyard.cluster.step:
    name: weights.copy.start

- name: Wait for the copies
  railyard.cluster.step:
    name: weights.copy.wait

- name: End the offer
  railyard.cluster.step:
    name: weights.copy.close

- name: Share the weights over NFS
  ansible.builtin.import_role: {name: railyard.cluster.nfs, tasks_from: steps, rolespec_validate: false}

- name: Verify the weights where each engine reads them
  railyard.cluster.step:
    name: weights.verify.verify
