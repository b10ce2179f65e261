---
scenario:
  name: serving
