# shellcheck shell=bash
# Chromium, Firefox, their driver and axe-core, for the web page.
# Exports TOOLDEF_CHROMIUM, TOOLDEF_FIREFOX, TOOLDEF_PLAYWRIGHT and TOOLDEF_AXE.

playwright_version=1.64.1
axe_version=4.14.1
browsers_home=${cache:?}/playwright-$playwright_version-axe-$axe_version

need_package chromium
need_package firefox-esr
need_package node nodejs
export TOOLDEF_PLAYWRIGHT=$browsers_home/node_modules/playwright-core
export TOOLDEF_AXE=$browsers_home/node_modules/axe-core/axe.min.js
if [[ ! -f $TOOLDEF_AXE ]]; then
  need_package npm
  npm install --prefix "$browsers_home" --ignore-scripts --no-audit --no-fund --loglevel error \
    "playwright-core@$playwright_version" "axe-core@$axe_version"
fi
TOOLDEF_CHROMIUM=$(command -v chromium)
TOOLDEF_FIREFOX=$(command -v firefox-esr)
export TOOLDEF_CHROMIUM TOOLDEF_FIREFOX
