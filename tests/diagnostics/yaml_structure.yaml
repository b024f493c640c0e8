tools:
  t:
    description: A tool
    title: !upper x
    [a]: b
    <<: text
