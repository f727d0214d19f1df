#!/bin/sh
# Runs a deploy command only if Gandalf passes all that has changed since the last deploy.
# It needs git 2.32 or later and curl, and no Gandalf client.
# Only the client can rehearse: with `database.rehearse` on, a change to a migration does not pass here.
#
#   GANDALF_URL=… GANDALF_TOKEN=… ./deploy.sh vercel deploy --prod
#
# GANDALF_PROJECT      by default the origin's name
# GANDALF_ENVIRONMENT  by default production
# GANDALF_BASE         what is live, for the first deploy only
# GANDALF_TIMEOUT      seconds to wait for the lock and the verdict, by default 1800
#
# Exits 1 on a finding, 2 on bad usage, 3 if part went unreviewed, and otherwise as the command does.
set -eu
export GIT_NO_REPLACE_OBJECTS=1

fail() {
  printf 'deploy.sh: %s\n' "$2" >&2
  exit "$1"
}

# call METHOD PATH [CURL OPTION…] sets $status, and leaves the body in $reply. `ps` never shows the token.
call() {
  method=$1 path=$2
  shift 2
  status=$(printf 'header = "Authorization: Bearer %s"\n' "$GANDALF_TOKEN" |
    curl --disable --config - --silent --show-error --max-time 35 --retry 4 --retry-max-time 20 --retry-connrefused \
      --request "$method" --output "$reply" --write-out '%{http_code}' "$@" "${GANDALF_URL%/}$path") || status=000
}

expect_success() {
  case $status in
    2??) ;;
    000 | 429 | 5??) fail 3 "the service did not answer ($status): try again" ;;
    413) fail 2 "the diff is too large for one request: deploy with the gandalf client" ;;
    *) fail 2 "the service answered $status: $(field error)" ;;
  esac
}

# The first value under a key. The replies are compact JSON, where a quote inside a string is always escaped.
field() {
  grep -Eo "[{,]\"$1\":(\"([^\"\\\\]|\\\\.)*\"|[a-z0-9]+)" "$reply" | head -n 1 | sed 's/^[^:]*://; s/^"//; s/"$//'
}

send() {
  call "$1" "$2" --header 'Content-Type: application/json' --data "$3"
}

ask_for_lock() {
  send PUT "$deploys/lease" "{\"token\":\"$run\",\"holder\":\"deploy.sh on $host\",\"seconds\":60,\"renew\":$1}"
}

take_lock() {
  while ask_for_lock false && [ "$status" = 409 ]; do
    [ "$(date +%s)" -lt "$deadline" ] || fail 3 "the deploy lock was not freed in time ($(field error))"
    printf 'Waiting: %s.\n' "$(field error)" >&2
    sleep 3
  done
  expect_success
  keep_lock >/dev/null 2>&1 &
  keeper=$!
}

# For as long as this script lives, or the command that it started.
keep_lock() {
  reply=/dev/null
  while sleep 15 && { kill -0 $$ || kill -0 "$(cat "$scratch/command")"; }; do ask_for_lock true; done
}

clean_up() {
  if [ -n "${keeper:-}" ]; then
    kill "$keeper" || :
    call DELETE "$deploys/lease?token=$run" --retry 0 --max-time 5
  fi 2>/dev/null
  rm -rf "$scratch"
}

# Prints the commit that would ship.
checked_out() {
  changes=$(git status --porcelain --untracked-files=normal --ignore-submodules=none) || exit 2
  [ -z "$changes" ] || fail 2 "the work tree has uncommitted changes: commit, stash or ignore them"
  git rev-parse --quiet --verify HEAD || fail 2 "the repository has no commit yet"
}

find_base() {
  call GET "$deploys"
  expect_success
  live=${GANDALF_BASE:-}
  [ "$(field live)" = null ] || live=$(field commit)
  [ -n "$live" ] || fail 2 "no deploy of $project/$environment is on record: set GANDALF_BASE to the commit that is live"
  if ! base=$(git rev-parse --quiet --verify --end-of-options "$live^{commit}") || ! git merge-base --is-ancestor "$base" "$head"; then
    fail 2 "the head lacks the live commit $live: fetch and merge it"
  fi
}

# The diff is made in an empty repository that borrows the objects, where no setting or attribute can hide text.
compare() {
  # One NUL byte makes git call a file binary, and these kinds could then be skipped with a secret in them.
  printf '*.%s diff\n' md mdx rst txt json yml yaml svg sh ps1 sql py ts js >"$scratch/attributes"
  git -C "$root" diff-tree -r --numstat "$base" "$head" >/dev/null && # a partial clone fetches what it lacks
    git init --quiet --bare --template= --object-format="$(git rev-parse --show-object-format)" "$scratch/git" &&
    GIT_OBJECT_DIRECTORY=$(git rev-parse --path-format=absolute --git-path objects) \
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 \
      git -C "$scratch" --git-dir=git -c core.attributesFile=attributes diff-tree -r --patch --full-index -M "$base" "$head"
}

audit() {
  compare >"$scratch/diff" || fail 2 "git could not compare $base with $head"
  # An address has room for about this many commits.
  commits=$(git rev-list --max-count=100 "$head" "^$base" | tr '\n' .)
  subject=$(git rev-list --max-count=1 --encoding=UTF-8 --format='%<(150,trunc)%s' "$head" | sed '1d; s/ *$//' |
    tr -d '\n' | od -An -v -tx1 | tr -d ' \n' | sed 's/../%&/g')
  labels="project=$project&environment=$environment&base=$base&head=$head&commits=$commits&subject=$subject"
  call POST "/api/cron/code-audit?$labels&allow_empty=true" \
    --header "Idempotency-Key: $run" --header 'Content-Type: application/octet-stream' --data-binary "@$scratch/diff"
  expect_success
  id=$(field id)
  until [ -n "$(field verdict)" ]; do
    [ -n "$id" ] || fail 3 "what answered at GANDALF_URL is not Gandalf: check the address"
    [ "$(date +%s)" -lt "$deadline" ] || fail 3 "the audit $id is still $(field status): raise GANDALF_TIMEOUT"
    call GET "/api/cron/code-audit/$id?wait=20"
    expect_success
  done
}

judge() {
  verdict=$(field verdict)
  [ "$(field checks_only)" = false ] || [ "$verdict" = SKIP ] || verdict="$verdict (checks only)"
  printf '%s: %s\n' "$verdict" "${GANDALF_URL%/}/backoffice/audit/$id"
  sed 's/,"hidden":\[.*//' "$reply" | grep -Eo '"title":"([^"\\]|\\.)*","file":"([^"\\]|\\.)*","line":[0-9]+' |
    sed -E 's/^"title":"(.*)","file":"(.*)","line":(.*)/  \2:\3  \1/'
  [ "$(field passed)" != true ] || return 0
  case $verdict in
    BLOCKING* | NEEDS_FIX*) fail 1 "nothing was deployed: fix the findings, or resolve the report on its page" ;;
    *) fail 3 "nothing was deployed: part of the change went unreviewed, and the report's page says why" ;;
  esac
}

[ $# -gt 0 ] || fail 2 "give the deploy command: deploy.sh COMMAND [ARGUMENT…]"
if [ -z "${GANDALF_URL:-}" ] || [ -z "${GANDALF_TOKEN:-}" ]; then fail 2 "set GANDALF_URL and GANDALF_TOKEN"; fi
root=$(git rev-parse --show-toplevel) || exit 2
origin=$(git config --get remote.origin.url) || origin=$root
project=${GANDALF_PROJECT:-$(basename "${origin##*:}" .git)}
environment=${GANDALF_ENVIRONMENT:-production}
case $project$environment in *[!A-Za-z0-9._-]*) fail 2 "GANDALF_PROJECT and GANDALF_ENVIRONMENT take letters, digits, dots, dashes and underscores" ;; esac
case ${GANDALF_TIMEOUT:=1800} in 0?* | *[!0-9]*) fail 2 "GANDALF_TIMEOUT is a number of seconds" ;; esac
deploys=/api/deploys/$project/$environment
deadline=$(($(date +%s) + GANDALF_TIMEOUT))
host=$(uname -n | tr -cd 'A-Za-z0-9._-')
run=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
scratch=$(mktemp -d)
reply=$scratch/reply
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

take_lock
head=$(checked_out)
find_base
audit
judge

now=$(checked_out)
[ "$now" = "$head" ] || fail 2 "the head moved during the audit, so nothing was deployed: deploy again"
ask_for_lock true
[ "$status" = 200 ] || fail 3 "the deploy lock was lost, so nothing was deployed: deploy again"
# shellcheck disable=SC2016
sh -c 'echo $$ >"$0" && exec "$@"' "$scratch/command" "$@"
shipped=$(printf %s "$commits" | sed 's/[^.][^.]*/"&"/g; s/\.$//' | tr . ,)
send POST "$deploys" "{\"id\":\"$id\",\"report_id\":\"$id\",\"commit\":\"$head\",\"base\":\"$base\",\"commits\":[$shipped],\"by\":\"deploy.sh on $host\"}"
[ "$status" = 200 ] || fail 0 "$head is live, but that could not be recorded ($status): the next audit covers it again"
printf '%s is live in %s/%s.\n' "$head" "$project" "$environment"
