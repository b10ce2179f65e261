---
- name: Take the lease
  railyard.cluster.step:
    name: core.lease.claim
