tools:
  t:
    description: A tool
    args:
      a: {type: string, pattern: "\d+"}
