# shellcheck shell=bash
# Prism, which judges requests by an OpenAPI document. Exports TOOLDEF_PRISM, the program.

prism_version=5.14.2
export TOOLDEF_PRISM=${cache:?}/prism-$prism_version/node_modules/.bin/prism
if [[ ! -x $TOOLDEF_PRISM ]]; then
  need_package npm
  npm install --prefix "$cache/prism-$prism_version" --loglevel error --ignore-scripts --no-audit --no-fund \
    "@stoplight/prism-cli@$prism_version" > /dev/null
fi
