---
- name: Give the lease back
  railyard.cluster.step:
    name: core.lease.release
