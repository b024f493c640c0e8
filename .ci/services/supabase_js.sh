# shellcheck shell=bash
# Supabase's JavaScript client. Exports TOOLDEF_SUPABASE_JS, the folder in which it is installed.

# The last release that runs on Debian's Node.js 20.
supabase_js_version=2.109.0
export TOOLDEF_SUPABASE_JS=${cache:?}/supabase-js-$supabase_js_version
if [[ ! -e $TOOLDEF_SUPABASE_JS/installed ]]; then
  need_package npm
  npm install --prefix "$TOOLDEF_SUPABASE_JS" --loglevel error --no-audit --no-fund --ignore-scripts "@supabase/supabase-js@$supabase_js_version"
  touch "$TOOLDEF_SUPABASE_JS/installed"
fi
