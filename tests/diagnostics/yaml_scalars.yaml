tools:
  t:
    description: A tool
    read_only: yes
    mcp_server: null
    args:
      a: {type: string, enum: [2.10, true, null]}
      b: {type: number, maximum: .inf}
      c:
