---
galaxy_info:
  author: The Railyard maintainers
  description: Deploy a model and benchmark it, in one record
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
