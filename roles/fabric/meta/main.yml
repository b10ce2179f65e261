---
galaxy_info:
  author: The Railyard maintainers
  description: Measure RDMA on every link, and collectives on every GPU
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
