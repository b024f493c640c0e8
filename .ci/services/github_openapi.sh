# shellcheck shell=bash
# GitHub's description of its REST API. Exports TOOLDEF_GITHUB_OPENAPI, the file.

github_openapi_version=24.0.0
export TOOLDEF_GITHUB_OPENAPI=${cache:?}/github-openapi-$github_openapi_version/api.github.com.json
if [[ ! -s $TOOLDEF_GITHUB_OPENAPI ]]; then
  need_package npm
  github_openapi_folder=${TOOLDEF_GITHUB_OPENAPI%/*}
  mkdir -p "$github_openapi_folder"
  # The package also describes every Enterprise release, so only one file is unpacked.
  npm pack --pack-destination "$github_openapi_folder" --loglevel error "@octokit/openapi@$github_openapi_version" > /dev/null
  tar -xzOf "$github_openapi_folder"/*.tgz package/generated/api.github.com.json > "$TOOLDEF_GITHUB_OPENAPI.part"
  rm "$github_openapi_folder"/*.tgz
  mv "$TOOLDEF_GITHUB_OPENAPI.part" "$TOOLDEF_GITHUB_OPENAPI"
fi
