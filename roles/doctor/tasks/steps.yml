---
- name: Ping each link at full size
  railyard.cluster.step:
    name: doctor.pings.ping
