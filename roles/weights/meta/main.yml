---
galaxy_info:
  author: The Railyard maintainers
  description: Get a model, share it with every node, and verify it where the engine reads it
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
