# shellcheck shell=bash disable=SC2154
# Part of deploy/services.sh. From the first port on: three servers, three Sentinels or Cluster buses, one TLS port.

# redis_node NODE PORT [ARG…] appends its standard input to the configuration.
redis_node() {
  local node=$1 port=$2
  shift 2
  mkdir "$nodes/$node"
  { printf 'bind %s\nport %s\n' "$host" "$port" && cat; } >"$nodes/$node/redis.conf"
  launch "$node" "${SERVICES_REDIS:-redis-server}" "$nodes/$node/redis.conf" "$@"
  await_node "$node"
}

# redis_server NUMBER [LINE…]
redis_server() {
  local number=$1
  shift
  printf '%s\n' 'save ""' 'appendonly yes' 'auto-aof-rewrite-min-size 2gb' 'rdbcompression no' 'maxmemory-policy noeviction' 'repl-diskless-sync-delay 0' "$@" |
    redis_node "redis-$number" $((redis_port + number - 1))
}

# redis_says PORT TEXT COMMAND…
redis_says() { [[ $(redis-cli -h "$host" -p "$1" "${@:3}") == *"$2"* ]]; }

start_redis_single() {
  local extra=''
  if $1; then extra=$(secure_redis_settings); fi
  redis_server 1 "$extra"
  publish SHOAL_TEST_REDIS "redis://$host:$redis_port"
}

start_redis_sentinel() {
  local number port sentinels=''
  redis_server 1
  redis_server 2 "replicaof $host $redis_port"
  await "the replica" redis_says $((redis_port + 1)) master_link_status:up info replication
  for number in 1 2 3; do
    port=$((redis_port + number + 2))
    sentinels+=,$host:$port
    redis_node "sentinel-$number" "$port" --sentinel <<END
sentinel monitor shoal $host $redis_port 2
sentinel down-after-milliseconds shoal 1000
sentinel failover-timeout shoal 5000
END
  done
  for number in 1 2 3; do
    await "the Sentinels" redis_says $((redis_port + number + 2)) 'slaves=1,sentinels=3' info sentinel
  done
  publish SHOAL_TEST_REDIS "redis://${sentinels#,}"
  publish SHOAL_TEST_REDIS_SENTINEL shoal
}

start_redis_cluster() {
  local number addresses=()
  for number in 1 2 3; do
    redis_server "$number" 'cluster-enabled yes' "cluster-port $((redis_port + number + 2))" \
      'cluster-node-timeout 2000' 'cluster-allow-replica-migration no'
    addresses+=("$host:$((redis_port + number - 1))")
  done
  redis-cli --cluster create "${addresses[@]}" --cluster-yes >/dev/null
  for number in 1 2 3; do
    await "the Cluster" redis_says $((redis_port + number - 1)) cluster_state:ok cluster info
  done
  publish SHOAL_TEST_REDIS "redis://$(IFS=, && echo "${addresses[*]}")"
  publish SHOAL_TEST_REDIS_CLUSTER true
}
