#!/bin/sh
# Changes an expert and catches a regression, in a throw-away home, with no model: sh docs/demo.sh bin/amux
set -eu

amux=$(command -v "${1:-amux}")
amux=$(cd "$(dirname "$amux")" && pwd)/$(basename "$amux")
demo=$(mktemp -d)
trap 'rm -rf "$demo"' EXIT
trap 'exit 1' HUP INT PIPE TERM
cd "$demo"
export AMUX_HOME="$demo/home" LC_ALL=C

# The home starts with one expert, made from the template.
cat >editor.sh <<'END'
printf '%s\n' 'You review changes to our Go services.' '' 'Point out unclear names.' 'Ask for a test with every fix.' >"$1"
echo 'description: Reviews changes to our Go services.' >"$2"
END
printf '%s\n' '/edit local/reviewer' publish | VISUAL='sh editor.sh' "$amux" chat >/dev/null

cat >concurrency.patch <<'END'
diff --git a/profiles/reviewer/prompt.md b/profiles/reviewer/prompt.md
--- a/profiles/reviewer/prompt.md
+++ b/profiles/reviewer/prompt.md
@@ -1,4 +1,5 @@
 You review changes to our Go services.
 
-Point out unclear names.
+Look for data races first.
+Check that every lock is released on every path.
 Ask for a test with every fix.
END

echo 'With a model you would say "make reviewer focus on concurrency safety", and it'
echo 'would write the patch. Here /apply hands one over; all that follows is the same.'
echo

# Types a line, and shows it, once amux has printed the words in $1.
type_after() {
	tries=300
	until grep -q "$1" transcript; do
		[ $((tries -= 1)) -gt 0 ] || exit 1
		sleep 0.1
	done
	printf '\n> %s\n' "$2" >>transcript
	printf '%s\n' "$2"
}
: >transcript
{
	type_after 'Session' '/apply reviewer concurrency.patch'
	type_after 'or /discard it' 'Confirm publication.'
} | "$amux" chat >>transcript
sed -n '/^> /,$p' transcript

echo
echo '$ git log'
git --no-pager --git-dir="$AMUX_HOME/managed-agent-packs/local/origin.git" log --format='%h %s%n%w(0,4,4)%b' main

# The expert gets a saved test, and an agent that speaks just enough ACP to recite its instructions.
cat >agent.sh <<'END'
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
END
printf 'agents:\n  recite: {command: [sh, "%s/agent.sh"], permission: read-only}\n' "$demo" >"$AMUX_HOME/config.yaml"
cat >test.patch <<'END'
--- /dev/null
+++ b/profiles/reviewer/evals/evals.json
@@ -0,0 +1 @@
+{"evals": [{"id": "held-lock", "prompt": "What will you check in my cache?", "must_contain": ["lock"]}]}
END
printf '%s\n' '/apply reviewer test.patch' /publish | "$amux" chat >/dev/null

cat >shorten.patch <<'END'
diff --git a/profiles/reviewer/prompt.md b/profiles/reviewer/prompt.md
--- a/profiles/reviewer/prompt.md
+++ b/profiles/reviewer/prompt.md
@@ -3,3 +3,2 @@
 Look for data races first.
-Check that every lock is released on every path.
 Ask for a test with every fix.
END

echo
echo 'A saved test now asks that the expert speaks of locks, and a later edit drops that line.'
echo 'In place of a model, a script answers by reciting the instructions that it is given.'
echo
: >transcript
{
	type_after 'Session' '/apply reviewer shorten.patch'
	type_after 'or /discard it' '/test'
	type_after 'regressed: held-lock' '/discard'
} | "$amux" chat >>transcript
sed -n '/^> /,$p' transcript
grep -q Discarded transcript
