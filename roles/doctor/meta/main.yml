---
galaxy_info:
  author: The Railyard maintainers
  description: Check that nodes and their fabric are sound
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
