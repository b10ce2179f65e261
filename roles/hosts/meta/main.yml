---
galaxy_info:
  author: The Railyard maintainers
  description: Wait for the nodes, and load their GPU kernel modules
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
