#!/bin/sh
# Runs a command with no network but loopback, where the system allows that.
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up'
for flags in -n -rn; do
	if unshare $flags sh -c "$up" 2>/dev/null; then
		exec unshare $flags sh -c "$up"' && exec "$@"' sh "$@"
	fi
done
echo "no network namespace here; only a refusing proxy keeps the agents on loopback" >&2
exec "$@"
