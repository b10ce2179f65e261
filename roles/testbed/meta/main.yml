---
galaxy_info:
  author: The Railyard maintainers
  description: Ship a source tree to a container on every node, and run its tests
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
