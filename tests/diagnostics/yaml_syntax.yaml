tools:
  t:
    description: Note: a colon
