#!/bin/sh
# The demo's agent. It speaks just enough ACP, and has no model: it answers by reciting its instructions.
while read -r request; do
	id=$(printf '%s' "$request" | sed -n 's/^[^[]*"id":\([0-9][0-9]*\).*/\1/p')
	case $request in
	*'"method":"initialize"'*) result='{"protocolVersion":1}' ;;
	*'"method":"session/new"'*) result='{"sessionId":"demo"}' ;;
	*'"method":"session/prompt"'*)
		printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"demo","update":%s}}\n' \
			"{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$(tr -s '\n"\\' ' ' <"$AMUX_PROFILE_DIR/prompt.md")\"}}"
		result='{"stopReason":"end_turn"}'
		;;
	*) result='{}' ;;
	esac
	[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
