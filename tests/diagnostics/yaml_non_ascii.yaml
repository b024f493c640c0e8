# 日本語 🦀
tools:
  t:
    description: A tool
    args:
      größe: {description: Größe, type: intger}
