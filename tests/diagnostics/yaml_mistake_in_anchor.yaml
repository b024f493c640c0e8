tools:
  t:
    description: A tool
    args:
      a: &text {type: strng}
      b: *text
      c: {<<: *text, required: false}
