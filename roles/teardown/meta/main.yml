---
galaxy_info:
  author: The Railyard maintainers
  description: Remove a deployment, and prove that it is gone
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
