#!/usr/bin/env bash
# Builds the two services and runs a node with them.
#
# usage: run.sh BUILD_DIR     such as build/jemalloc
set -euo pipefail

skynet=$(realpath "${1:?usage: run.sh BUILD_DIR}/skynet")
here=$(dirname "$(realpath "$0")")
read -ra compiler <<<"${CC:-cc}"

modules=$(mktemp -d)
trap 'rm -rf "$modules"' EXIT
cd "$modules"

# A service links against nothing: the executable that loads it has the core.
for service in room guest; do
	"${compiler[@]}" -shared -fPIC -I "$here/../../include" -o "$service.so" "$here/$service.c"
done
"$skynet" "$here/config"
