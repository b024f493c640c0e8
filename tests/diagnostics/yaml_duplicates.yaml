tools:
  t:
    description: A tool
    description: Again
  t:
    description: Twice
