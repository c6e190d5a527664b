# shellcheck shell=bash disable=SC2154
# Part of deploy/services.sh. From the first port on: three brokers, three controllers, three secure listeners.

# jars_of [OLD_VERSION]
jars_of() { echo "$jars${1:+-$1}"; }

# fetch_kafka [OLD_VERSION]
fetch_kafka() {
  local folder
  folder=$(jars_of "$1")
  [[ ! -d $folder ]] || return 0
  mvn -B -q -f "$here/services/pom.xml" ${1:+"-Dkafka.version=$1"} dependency:copy-dependencies \
    -DexcludeArtifactIds=slf4j-log4j12,slf4j-reload4j -DoutputDirectory="$folder.partial"
  mv "$folder.partial" "$folder"
}

java_briefly() {
  java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*" "$@"
}

# launch_java NODE CLASS ARG…
launch_java() {
  local quick_start=${old_version:+-XX:TieredStopAtLevel=1} # old versions are for short tests, not benchmarks
  launch "$1" java -Xmx1g -XX:+UseSerialGC ${quick_start:+"$quick_start"} -Dorg.slf4j.simpleLogger.showDateTime=true \
    -cp "$(jars_of "$old_version")/*" "${@:2}"
}

# ZooKeeper takes the first controller's port.
start_zookeeper() {
  mkdir "$nodes/zookeeper"
  printf '%s\n' dataDir=data "clientPortAddress=$host" "clientPort=$((kafka_port + 3))" admin.enableServer=false \
    tickTime=500 >"$nodes/zookeeper/zoo.cfg"
  launch_java zookeeper org.apache.zookeeper.server.ZooKeeperServerMain "$nodes/zookeeper/zoo.cfg"
  await ZooKeeper listening $((kafka_port + 3))
}

# start_kafka BROKERS SECURE
start_kafka() {
  local count=$1 secure=$2 id voters='' brokers='' config users=()
  for id in $(seq "$count"); do
    brokers+=,$host:$((kafka_port + id - 1))
    voters+=,$id@$host:$((kafka_port + id + 2))
  done
  if [[ $old_version ]]; then start_zookeeper; fi
  if $secure; then users=("${scram_users[@]}"); fi
  for id in $(seq "$count"); do
    mkdir "$nodes/kafka-$id"
    config=$nodes/kafka-$id/server.properties
    { kafka_properties "$id" "$count" && printf %s "$broker_settings"; } >"$config"
    if [[ $old_version ]]; then zookeeper_properties "$id"; else kraft_properties "$id" "${voters#,}"; fi >>"$config"
    if $secure; then secure_kafka_properties >>"$config"; fi
    [[ $old_version ]] || java_briefly kafka.tools.StorageTool format --cluster-id c2hvYWwtdGVzdC1rYWZrYQ \
      --config "$config" ${users[@]+"${users[@]}"} >/dev/null
    launch_java "kafka-$id" kafka.Kafka "$config"
  done
  publish SHOAL_TEST_BROKERS "${brokers#,}"
}

# zookeeper_properties ID
zookeeper_properties() {
  cat <<END
broker.id=$1
zookeeper.connect=$host:$((kafka_port + 3))
zookeeper.session.timeout.ms=6000
zookeeper.connection.timeout.ms=60000
listeners=PLAINTEXT://$host:$((kafka_port + $1 - 1))
END
}

# kraft_properties ID VOTERS
kraft_properties() {
  local id=$1
  cat <<END
process.roles=broker,controller
node.id=$id
controller.quorum.voters=$2
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
listeners=PLAINTEXT://$host:$((kafka_port + id - 1)),CONTROLLER://$host:$((kafka_port + id + 2))
END
}

# kafka_properties ID BROKERS
kafka_properties() {
  local id=$1 replicas=$2 in_sync=$((($2 + 1) / 2))
  cat <<END
log.dirs=$nodes/kafka-$id/data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
default.replication.factor=$replicas
min.insync.replicas=$in_sync
offsets.topic.num.partitions=3
offsets.topic.replication.factor=$replicas
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=$replicas
transaction.state.log.min.isr=$in_sync
log.cleaner.backoff.ms=1000
log.cleaner.dedupe.buffer.size=16777216
log.index.size.max.bytes=1048576
END
}

await_kafka() {
  local id
  for id in $(seq "$1"); do await_node "kafka-$id"; done
}

kafka_tool() {
  local class
  case ${1:-} in
    topics) class=org.apache.kafka.tools.TopicCommand ;;
    consumer-groups) class=org.apache.kafka.tools.consumer.group.ConsumerGroupCommand ;;
    configs) class=org.apache.kafka.tools.ConfigCommand ;;
    acls) class=org.apache.kafka.tools.AclCommand ;;
    get-offsets) class=org.apache.kafka.tools.GetOffsetShell ;;
    delete-records) class=org.apache.kafka.tools.DeleteRecordsCommand ;;
    *) usage ;;
  esac
  shift
  print_environment >/dev/null
  # shellcheck source=/dev/null
  . "$nodes/env"
  if [[ $class == *ConfigCommand && $old_version == 2.[45].* ]]; then # these take quotas only through ZooKeeper
    jars=$(jars_of "$old_version") java_briefly kafka.admin.ConfigCommand --zookeeper "$host:$((kafka_port + 3))" "$@"
  else
    java_briefly "$class" --bootstrap-server "$SHOAL_TEST_BROKERS" "$@"
  fi
}
