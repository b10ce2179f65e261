---
galaxy_info:
  author: The Railyard maintainers
  description: Share the head's checkpoint with the workers over NFS
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
