#!/usr/bin/env bash
# Exports a sorted set as lines of "member","score", with any odd bytes escaped.
# Usage: export.sh KEY [options for redis-cli]
set -euo pipefail
key=$1
shift

cursor=0
while :; do
  # --csv puts a reply on one line, and -e makes an error stop the script.
  reply=$(redis-cli "$@" -e --csv ZPAGE "$key" CURSOR "$cursor" COUNT 1000 PIN WITHSCORES)
  grep -oE '"([^"\\]|\\.)*"' <<<"$reply" | tail -n +2 | paste -d, - -
  cursor=$(cut -d'"' -f2 <<<"$reply")
  [[ $cursor != 0 ]] || break
done
