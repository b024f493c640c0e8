# shellcheck shell=bash
# Google's descriptions of its APIs. Exports TOOLDEF_GOOGLE_DISCOVERY, the folder with them.

google_client_version=2.204.1
google_client_home=${cache:?}/google-api-python-client-$google_client_version

export TOOLDEF_GOOGLE_DISCOVERY=$google_client_home/googleapiclient/discovery_cache/documents
if [[ ! -f $TOOLDEF_GOOGLE_DISCOVERY/sheets.v4.json ]]; then
  need_package pip3 python3-pip
  pip3 install --quiet --no-deps --upgrade --target "$google_client_home" "google-api-python-client==$google_client_version"
fi
