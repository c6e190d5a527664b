#!/usr/bin/env bash
# Runs Apache Kafka and Redis on loopback, for tests and benchmarks. See docs/development.md.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: deploy/services.sh COMMAND
  install [VERSION…]   fetch Redis, kcat, Java and Kafka's jars, and those of older versions such as 2.8.2.
                       With `registry` among them, build Apicurio Registry too
  start [OPTION…]      start empty servers. Options: two-brokers or three-brokers; sentinel or cluster; secure;
                       registry; an older VERSION of Kafka, which runs with ZooKeeper; a broker's SETTING=VALUE
  env                  print the variables that point the tests at them
  stop                 stop them and delete their data
  tool NAME [ARG…]     run Kafka's topics, consumer-groups, configs, acls, get-offsets or delete-records
  pid NODE             print a node's process id, to send it a signal
  revive NODE          start a dead node again, on its data
Nodes are kafka-1…3, zookeeper, registry, redis-1…3 and sentinel-1…3. Settings:
  SERVICES_KAFKA_PORT  the first of 10 ports for Kafka (default 29092)
  SERVICES_REDIS_PORT  the first of 10 ports for Redis (default 26400)
  SERVICES_DIR         data, logs and pids (default: a folder for those ports in the cache)
  SERVICES_REDIS       the program to run as Redis (default redis-server)
  SERVICES_CACHE       jars (default ~/.cache/shoal)
END
  exit 2
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
kafka_port=${SERVICES_KAFKA_PORT:-29092}
redis_port=${SERVICES_REDIS_PORT:-26400}
cache=${SERVICES_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/shoal}
dir=${SERVICES_DIR:-$cache/services-$kafka_port-$redis_port}
[[ $dir == /* ]] || dir=$PWD/$dir
nodes=$dir/nodes # all that stop deletes
jars=$cache/kafka-$(cksum <"$here/services/pom.xml" | cut -d' ' -f1)
host=127.0.0.1
old_version=$(cat "$nodes/version" 2>/dev/null || true)
broker_settings=''

# shellcheck source=deploy/services/nodes.sh
. "$here/services/nodes.sh"
# shellcheck source=deploy/services/kafka.sh
. "$here/services/kafka.sh"
# shellcheck source=deploy/services/redis.sh
. "$here/services/redis.sh"
# shellcheck source=deploy/services/secure.sh
. "$here/services/secure.sh"
# shellcheck source=deploy/services/registry.sh
. "$here/services/registry.sh"

install() {
  local missing=() pair version
  for pair in redis-server:redis-server kcat:kcat java:default-jre-headless mvn:maven openssl:openssl; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  if ((${#missing[@]})); then
    [[ $EUID == 0 ]] || die "install these packages first, or run this as root on Debian: ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
  fi
  for version in '' "$@"; do
    if [[ $version == registry ]]; then build_registry; else fetch_kafka "$version"; fi
  done
}

start() {
  local brokers=1 topology=single secure=false registry=false option port
  old_version=''
  for option; do
    case $option in
      two-brokers) brokers=2 ;;
      three-brokers) brokers=3 ;;
      sentinel | cluster) topology=$option ;;
      secure) secure=true ;;
      registry) registry=true ;;
      *=*) broker_settings+=$option$'\n' ;;
      [23].*) old_version=$option ;;
      *) usage ;;
    esac
  done
  [[ $secure == false || $brokers$topology$old_version == 1single ]] || die "secure goes with no other option"
  [[ -d $(jars_of "$old_version") ]] || die "Kafka is not installed: run $0 install $old_version"
  [[ $registry == false || -d $registry_app ]] || die "the registry is not installed: run $0 install registry"
  [[ -z $(living_nodes) ]] || die "already running in $dir: run $0 stop"
  for port in $(seq "$kafka_port" $((kafka_port + 9))) $(seq "$redis_port" $((redis_port + 9))); do
    ! listening "$port" || die "port $port is taken: set SERVICES_KAFKA_PORT and SERVICES_REDIS_PORT"
  done

  rm -rf "$nodes"
  mkdir -p "$nodes"
  echo "$old_version" >"$nodes/version"
  trap stop EXIT # leave nothing running after a failure
  if $secure; then make_certificates; fi
  start_kafka "$brokers" "$secure"
  "start_redis_$topology" "$secure"
  if $registry; then start_registry; fi
  await_kafka "$brokers"
  if $registry; then await_node registry; fi
  trap - EXIT
}

stop() {
  local node
  for node in $(living_nodes); do kill -KILL "$(pid_of "$node")" || true; done # their data is about to go
  await "the servers to stop" none_living
  rm -rf "$nodes"
}

print_environment() {
  [[ -f $nodes/env ]] || die "nothing is running in $dir: run $0 start"
  cat "$nodes/env"
}

command=${1:-}
shift || true
case $command in
  install | start | stop) "$command" "$@" ;;
  env) print_environment ;;
  tool) kafka_tool "$@" ;;
  pid) pid_of "${1:-}" || die "no node '${1:-}' is running" ;;
  revive) revive "${1:-}" ;;
  *) usage ;;
esac
