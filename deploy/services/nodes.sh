# shellcheck shell=bash disable=SC2154
# Part of deploy/services.sh. A node is one server process, with a folder for its command, pid, log and data.

die() {
  echo "services.sh: $*" >&2
  exit 1
}

# publish NAME VALUE adds to what `env` prints.
publish() { printf 'export %s=%q\n' "$1" "$2" >>"$nodes/env"; }

# launch NODE COMMAND…
launch() {
  local node=$1
  shift
  printf 'exec' >"$nodes/$node/command"
  printf ' %q' "$@" >>"$nodes/$node/command"
  spawn "$node"
}

revive() {
  [[ -f $nodes/$1/command ]] || die "there is no node '$1'"
  ! pid_of "$1" >/dev/null || die "$1 is still running"
  mv "$nodes/$1/log" "$nodes/$1/log.before"
  spawn "$1"
  await_node "$1"
}

spawn() {
  (
    set -m # a process group of its own, out of reach of the caller's Ctrl-C
    cd "$nodes/$1" || exit
    nohup bash command </dev/null >>log 2>&1 &
    echo $! >pid
    started_at $! >started
  )
}

started_at() { LC_ALL=C TZ=UTC ps -o lstart= -p "$1"; }

# pid_of fails unless the recorded id still belongs to the process that was started.
pid_of() {
  local pid
  pid=$(cat "$nodes/$1/pid" 2>/dev/null) &&
    [[ $(started_at "$pid") == "$(cat "$nodes/$1/started")" && $(ps -o stat= -p "$pid") == [^Z]* ]] &&
    echo "$pid"
}

living_nodes() {
  local folder
  for folder in "$nodes"/*/; do
    if pid_of "$(basename "$folder")" >/dev/null; then basename "$folder"; fi
  done
}

none_living() { [[ -z $(living_nodes) ]]; }

listening() { (: <"/dev/tcp/$host/$1") 2>/dev/null; }

# await WHAT COMMAND… repeats the command until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $what"
    sleep 0.2
  done
}

# await_node shows the log's end if the node dies before it is ready.
await_node() {
  await "$1" ready_or_dead "$1"
  pid_of "$1" >/dev/null || die "$1 did not start:"$'\n'"$(tail -n 20 "$nodes/$1/log")"
}

ready_or_dead() {
  local ready='Kafka Server started|KafkaServer id=.*started|Ready to accept|Sentinel ID|Quarkus .* started in'
  grep -Eq "$ready" "$nodes/$1/log" || ! pid_of "$1"
}
