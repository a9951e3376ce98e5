#!/bin/sh
# make test-dist: this platform's archive, and a clone of HEAD, each run the main job outside the checkout.
set -eu

root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

fail() {
	echo "test-dist: $*" >&2
	exit 1
}

# check AMUX VERSION DEMO: first through the host commands, then with the built-in agent and a scripted model.
check() {
	said=$("$1" --version)
	[ "$said" = "amux version $2" ] || fail "$1 says '$said', want $2"
	(cd "$work" && sh "$3" "$1") | grep -q 'Amux-Operation: edit' || fail "the demo made no commit with $1"
	SHIPPED_AMUX=$1 CGO_ENABLED=0 go test -count=1 -v ./cmd/amux -run 'Scripts/builtin/main_job$' >"$work/log" || :
	grep -q 'PASS: TestScripts/builtin/main_job' "$work/log" || fail "$(cat "$work/log")"
	echo "ok  $1"
}

name=amux_v9.9.9_$(go env GOOS)_$(go env GOARCH)
$MAKE -s dist DIST="$work/dist" VERSION=v9.9.9 PLATFORMS="${name#amux_v9.9.9_}"
(cd "$work/dist" && $SHA256 -c checksums.txt)
tar -C "$work" -xzf "$work/dist/$name.tar.gz"
check "$work/$name/amux" v9.9.9 "$work/$name/docs/demo.sh"

git clone -q --no-tags "file://$root" "$work/clone"
git -C "$work/clone" -c tag.gpgSign=false tag v1.2.3
GOBIN=$work/make $MAKE -s -C "$work/clone" install
(cd "$work/clone" && GOBIN=$work/go CGO_ENABLED=0 go install -buildvcs=true ./cmd/amux)
mv "$work/clone/docs/demo.sh" "$work"
rm -rf "$work/clone"
check "$work/make/amux" v1.2.3 "$work/demo.sh"
check "$work/go/amux" v1.2.3 "$work/demo.sh"
