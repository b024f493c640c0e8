# shellcheck shell=bash
# Prometheus, which a test starts. Exports TOOLDEF_PROMETHEUS, the program.

export TOOLDEF_PROMETHEUS=${cache:?}/prometheus/usr/bin/prometheus
if [[ ! -x $TOOLDEF_PROMETHEUS ]]; then
  # Unpacked, since installing it would start it as a service.
  apt-get update -qq
  (cd "${scratch:?}" && apt-get download -qq prometheus 2> /dev/null && dpkg --extract prometheus_*.deb "$cache/prometheus")
fi
