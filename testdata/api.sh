#!/bin/sh
# Fails if the working tree breaks the exported Go API of a release.
# Usage: api.sh APIDIFF REVISION...
#
# The baseline is built from the release's commit, because apidiff's own files are binary,
# depend on the version of Go, and hold the paths of the machine that wrote them.
set -eu
apidiff=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$apidiff" -m -w "$work/current.api" amux
for release; do
	git cat-file -e "$release^{commit}" || {
		echo "release $release is not in this clone; run git fetch --unshallow" >&2
		exit 1
	}
	mkdir "$work/$release"
	git archive "$release" | tar -x -C "$work/$release"
	(cd "$work/$release" && "$apidiff" -m -w "$work/$release.api" amux)
	"$apidiff" -m -incompatible "$work/$release.api" "$work/current.api" >"$work/changes" 2>"$work/log" || {
		cat "$work/log" >&2
		exit 1
	}
	go run ./testdata/apimoves "$work/$release" <"$work/changes" >"$work/report"
	if [ -s "$work/report" ]; then
		echo "These changes break programs written against release $release:" >&2
		cat "$work/report" >&2
		exit 1
	fi
	echo "The API of release $release is kept."
done
