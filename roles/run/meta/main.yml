---
galaxy_info:
  author: The Railyard maintainers
  description: Observe the nodes and write a record
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
