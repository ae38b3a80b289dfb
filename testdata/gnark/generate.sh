#!/usr/bin/env bash
# Writes the files beside this script again, each directory with the gnark that it is named after.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# generate VERSION SOURCE... runs main.go and those sources in a module of their own.
generate() {
	local version=$1 work
	shift
	work=$(mktemp -d)
	(
		trap 'rm -rf "$work"' EXIT
		cd "$here/source"
		cp main.go "$@" "$work"
		cd "$work"
		go mod init circuits
		go mod edit -require="github.com/consensys/gnark@$version"
		rm -rf "${here:?}/$version"
		# A constraint system holds the paths of its sources.
		go run -mod=mod -trimpath . "$here/$version"
	)
}

generate v0.8.1
generate v0.9.1
generate v0.10.0
generate v0.11.0 gadgets.go
generate v0.14.0 gadgets.go gkr_v14.go plonk.go
generate v0.16.3 gadgets.go gkr_v16.go plonk.go
