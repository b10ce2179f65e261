---
- name: Put the weights on every node, over NFS
  ansible.builtin.import_role: {name: railyard.cluster.weights, rolespec_validate: false}
  vars: {railyard_weights_method: nfs}
