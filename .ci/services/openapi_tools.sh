# shellcheck shell=bash
# openapi-spec-validator and Schemathesis. Exports TOOLDEF_OPENAPI_TOOLS, the folder of both programs.

export TOOLDEF_OPENAPI_TOOLS=${cache:?}/openapi/bin
if [[ ! -x $TOOLDEF_OPENAPI_TOOLS/schemathesis ]]; then
  need_package python3
  python3 -c 'import ensurepip' 2> /dev/null || need_package python3-venv
  python3 -m venv --clear "$cache/openapi"
  "$TOOLDEF_OPENAPI_TOOLS/pip" install --quiet openapi-spec-validator==0.9.0 schemathesis==4.32.5
fi
