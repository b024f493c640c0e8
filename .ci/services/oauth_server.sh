# shellcheck shell=bash
# oidc-provider, a real OAuth server that tests start. Exports TOOLDEF_OIDC_PROVIDER, its folder.

oidc_version=9.16.1
oidc_home=${cache:?}/oidc-provider-$oidc_version

need_package node nodejs
export TOOLDEF_OIDC_PROVIDER=$oidc_home/node_modules/oidc-provider
if [[ ! -d $TOOLDEF_OIDC_PROVIDER ]]; then
  need_package npm
  npm install --prefix "$oidc_home" --ignore-scripts --no-audit --no-fund --loglevel error "oidc-provider@$oidc_version"
fi
