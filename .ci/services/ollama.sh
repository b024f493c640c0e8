# shellcheck shell=bash
# A real Ollama with the models `smol` and `smol-tools`. Exports OLLAMA_HOST and TOOLDEF_TOKENIZER.

need_package curl
../shared/ollama/setup.sh "${cache:?}/ollama"
export TOOLDEF_TOKENIZER=$cache/ollama/tokenizer.json

# With port 0 the system picks a free port, which Ollama then logs.
start_service ollama env OLLAMA_HOST=127.0.0.1:0 "$cache/ollama/serve"
ollama_address() { grep -m 1 -oP 'Listening on \K127\.0\.0\.1:[0-9]+' "${scratch:?}/ollama.log"; }
wait_for ollama ollama_address
OLLAMA_HOST=$(ollama_address)
export OLLAMA_HOST
wait_for ollama curl -fsS --noproxy '*' --max-time 5 "http://$OLLAMA_HOST/api/version"
