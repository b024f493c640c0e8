# shellcheck shell=bash
# Hugging Face's `tokenizers`, to count real tokens. Exports TOOLDEF_TOKENIZER_PYTHON.

export TOOLDEF_TOKENIZER_PYTHON=${cache:?}/tokenizer/bin/python
if ! "$TOOLDEF_TOKENIZER_PYTHON" -c 'import tokenizers' 2> /dev/null; then
  need_package python3
  python3 -c 'import ensurepip' 2> /dev/null || need_package python3-venv
  python3 -m venv --clear "$cache/tokenizer"
  "$TOOLDEF_TOKENIZER_PYTHON" -m pip install --quiet --no-deps tokenizers==0.22.2
fi
