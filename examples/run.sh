#!/usr/bin/env bash
# Builds an example's C services in a copy of its folder, and runs a node there.
#
# usage: run.sh BUILD_DIR EXAMPLE     such as build/jemalloc chat
set -euo pipefail

usage="usage: run.sh BUILD_DIR EXAMPLE"
skynet=$(realpath "${1:?$usage}/skynet")
examples=$(dirname "$(realpath "$0")")
read -ra compiler <<<"${CC:-cc}"

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp "$examples/${2:?$usage}"/* "$copy"
cd "$copy"

# A service links against nothing: the executable that loads it has the core.
for source in *.c; do
	"${compiler[@]}" -shared -fPIC -I "$examples/../include" -o "${source%.c}.so" "$source"
done
"$skynet" config
