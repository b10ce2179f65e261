---
# node2's user has another home than the rest, and no sudo.
railyard:
  hosts:
    node2:
      ansible_user: plain
  vars:
    railyard_name: weights
    railyard_weights_method: copy
