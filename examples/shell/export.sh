#!/usr/bin/env bash
# Exports a sorted set as CSV, with a record of "member","score" for each entry.
# Usage: export.sh KEY [options for redis-cli]
set -euo pipefail
key=$1
shift

cursor=0
while :; do
  # --csv puts a reply on one line, and -e makes an error stop the script.
  reply=$(redis-cli "$@" -e --csv ZPAGE "$key" CURSOR "$cursor" COUNT 1000 PIN WITHSCORES)
  # Despite its name it escapes as C does, whereas CSV doubles a quote and leaves all else as it is.
  records=$(grep -oE '"([^"\\]|\\.)*"' <<<"$reply" | tail -n +2 | paste -d, - - | sed 's/\\\\/\\x5c/g; s/\\"/""/g')
  [[ -z $records ]] || printf '%b\n' "$records"
  next=$(cut -d'"' -f2 <<<"$reply")
  [[ $next != 0 ]] || break
  cursor=$next
done

# A key that has expired or was deleted reads as empty, which looks like the end of the walk.
if [[ $cursor != 0 && -z $records && $(redis-cli "$@" -e --raw EXISTS "$key") != 1 ]]; then
  echo "The export is incomplete: $key is gone." >&2
  exit 1
fi
