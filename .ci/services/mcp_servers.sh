# shellcheck shell=bash
# Real MCP servers. Exports TOOLDEF_MCP_EVERYTHING, _FILESYSTEM, _SLACK and _TIME.

mcp_npm=(@modelcontextprotocol/server-everything@2026.8.31
  @modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-slack@2025.4.25)
mcp_pip=(mcp-server-time==2026.10.19 mcp==2.4.1)
mcp_home=${cache:?}/mcp-servers

need_package node nodejs
need_package python3
if [[ $(cat "$mcp_home/installed" 2> /dev/null) != "${mcp_npm[*]} ${mcp_pip[*]}" ]]; then
  need_package npm
  python3 -c 'import ensurepip' 2> /dev/null || need_package python3-venv
  mkdir -p "$mcp_home"
  npm install --prefix "$mcp_home" --ignore-scripts --no-audit --no-fund --loglevel error "${mcp_npm[@]}"
  python3 -m venv --clear "$mcp_home/python"
  "$mcp_home/python/bin/python" -m pip install --quiet "${mcp_pip[@]}"
  echo "${mcp_npm[*]} ${mcp_pip[*]}" > "$mcp_home/installed"
fi
export TOOLDEF_MCP_EVERYTHING=$mcp_home/node_modules/.bin/mcp-server-everything
export TOOLDEF_MCP_FILESYSTEM=$mcp_home/node_modules/.bin/mcp-server-filesystem
export TOOLDEF_MCP_SLACK=$mcp_home/node_modules/.bin/mcp-server-slack
export TOOLDEF_MCP_TIME=$mcp_home/python/bin/mcp-server-time
