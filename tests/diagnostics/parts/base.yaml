types:
  id: integer
servers:
  s: {command: [server]}
tools:
  t:
    description: A tool
