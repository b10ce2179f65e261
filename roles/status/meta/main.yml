---
galaxy_info:
  author: The Railyard maintainers
  description: Examine a deployment, and heal it on request
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
