---
scenario:
  name: containers
