---
galaxy_info:
  author: The Railyard maintainers
  description: Bring the same container image to every node
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
