# shellcheck shell=bash disable=SC2154
# Part of deploy/services.sh. From the first port on: three brokers, three controllers, three secure listeners.

java_briefly() { java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*" "$@"; }

# start_kafka BROKERS SECURE
start_kafka() {
  local count=$1 secure=$2 id voters='' brokers='' config users=()
  for id in $(seq "$count"); do
    brokers+=,$host:$((kafka_port + id - 1))
    voters+=,$id@$host:$((kafka_port + id + 2))
  done
  if $secure; then users=("${scram_users[@]}"); fi
  for id in $(seq "$count"); do
    mkdir "$nodes/kafka-$id"
    config=$nodes/kafka-$id/server.properties
    kafka_properties "$id" "$count" "${voters#,}" >"$config"
    if $secure; then secure_kafka_properties >>"$config"; fi
    java_briefly kafka.tools.StorageTool format --cluster-id c2hvYWwtdGVzdC1rYWZrYQ --config "$config" ${users[@]+"${users[@]}"} >/dev/null
    launch "kafka-$id" java -Xmx1g -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.showDateTime=true -cp "$jars/*" kafka.Kafka "$config"
  done
  publish SHOAL_TEST_BROKERS "${brokers#,}"
}

# kafka_properties ID BROKERS VOTERS
kafka_properties() {
  local id=$1 replicas=$2 in_sync=$(($2 / 2 + 1))
  cat <<END
process.roles=broker,controller
node.id=$id
controller.quorum.voters=$3
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
listeners=PLAINTEXT://$host:$((kafka_port + id - 1)),CONTROLLER://$host:$((kafka_port + id + 2))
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
  java_briefly "$class" --bootstrap-server "$SHOAL_TEST_BROKERS" "$@"
}
