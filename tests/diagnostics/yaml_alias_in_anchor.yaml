types:
  node: &node
    items: *node
