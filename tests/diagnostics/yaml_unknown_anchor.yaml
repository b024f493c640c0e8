tools:
  t:
    description: A tool
    args: *shared
