---
galaxy_info:
  author: The Railyard maintainers
  description: Serve a model, and prove that it answers
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
