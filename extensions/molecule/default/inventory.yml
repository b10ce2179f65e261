---
# inventories/lab as it is: one replica a node, with the weights copied from the head.
railyard: {}
