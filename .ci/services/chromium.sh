# shellcheck shell=bash
# Chromium and its driver, for the web page. Exports TOOLDEF_CHROMIUM and TOOLDEF_PLAYWRIGHT.

playwright_version=1.64.1
playwright_home=${cache:?}/playwright-$playwright_version

need_package chromium
need_package node nodejs
export TOOLDEF_PLAYWRIGHT=$playwright_home/node_modules/playwright-core
if [[ ! -d $TOOLDEF_PLAYWRIGHT ]]; then
  need_package npm
  npm install --prefix "$playwright_home" --ignore-scripts --no-audit --no-fund --loglevel error "playwright-core@$playwright_version"
fi
TOOLDEF_CHROMIUM=$(command -v chromium)
export TOOLDEF_CHROMIUM
