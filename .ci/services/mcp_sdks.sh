# shellcheck shell=bash
# The official MCP clients and conformance suite. Exports TOOLDEF_MCP_SDKS, the folder with them.

export TOOLDEF_MCP_SDKS=${cache:?}/mcp-sdks
mcp_sdks_node=nodejs=22
mcp_sdks_python=mcp==2.4.1
mcp_sdks_npm=(@modelcontextprotocol/client@2.6.0 @modelcontextprotocol/conformance@0.2.0-alpha.12)
mcp_sdks_pins="$mcp_sdks_node $mcp_sdks_python ${mcp_sdks_npm[*]}"

if [[ $(cat "$TOOLDEF_MCP_SDKS/pins" 2> /dev/null) != "$mcp_sdks_pins" ]]; then
  rm -rf "$TOOLDEF_MCP_SDKS"
  mkdir -p "$TOOLDEF_MCP_SDKS"
  # The conformance suite needs a newer Node.js than Debian's.
  if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2> /dev/null; then
    mkdir -p "$TOOLDEF_MCP_SDKS/node/bin"
    ln -s "$(command -v node)" "$TOOLDEF_MCP_SDKS/node/bin/node"
  else
    command -v micromamba > /dev/null || die "the MCP tests need Node.js 22, or micromamba to install it"
    micromamba create --quiet --yes --prefix "$TOOLDEF_MCP_SDKS/node" --channel conda-forge "$mcp_sdks_node"
  fi
  need_package npm
  npm install --prefix "$TOOLDEF_MCP_SDKS" --loglevel error --no-audit --no-fund --ignore-scripts "${mcp_sdks_npm[@]}"
  need_package python3
  python3 -c 'import ensurepip' 2> /dev/null || need_package python3-venv
  python3 -m venv "$TOOLDEF_MCP_SDKS/python"
  "$TOOLDEF_MCP_SDKS/python/bin/python" -m pip install --quiet "$mcp_sdks_python"
  echo "$mcp_sdks_pins" > "$TOOLDEF_MCP_SDKS/pins"
fi
