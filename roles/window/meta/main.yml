---
galaxy_info:
  author: The Railyard maintainers
  description: Benchmark inside a maintenance window
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
