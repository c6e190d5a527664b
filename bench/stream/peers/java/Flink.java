import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Arguments: brokers, input topic, output topic, model folder, state folder, variant, and the workload.
 * The variant is rocksdb, or else the time between checkpoints of heap state.
 */
public final class Flink {
  private static final int PARALLELISM = Runtime.getRuntime().availableProcessors();
  private static final int KEY_GROUPS = 128;

  public static void main(String[] args) throws Exception {
    String output = args[2];
    Job job = Job.open(args[6], args[3], args[4]);
    Configuration config = new Configuration();
    boolean rocksDB = args[5].equals("rocksdb");
    config.setString("state.backend.type", rocksDB ? "rocksdb" : "hashmap");
    config.setString("execution.checkpointing.interval", rocksDB ? "1s" : args[5]);
    config.setString("execution.checkpointing.incremental", "true");
    config.setString("execution.checkpointing.dir", "file://" + args[4]);
    config.setString("io.tmp.dirs", args[4]);
    config.setString("taskmanager.memory.managed.size", "1g");
    config.setString("pipeline.object-reuse", "true");
    config.setString("restart-strategy.type", "none");
    config.setString("rest.bind-address", "127.0.0.1");
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(PARALLELISM, config);
    env.setMaxParallelism(KEY_GROUPS);

    KafkaSource<Event> source = KafkaSource.<Event>builder()
        .setBootstrapServers(args[0]).setTopics(args[1]).setGroupId(output).setStartingOffsets(OffsetsInitializer.earliest())
        .setProperty("isolation.level", "read_committed").setProperty("max.poll.records", "5000").setProperty("receive.buffer.bytes", "1048576")
        .setValueOnlyDeserializer(new AbstractDeserializationSchema<Event>() {
          @Override
          public Event deserialize(byte[] record) {
            return job.parse(record);
          }
        }).build();
    KafkaRecordSerializationSchema<Tuple2<String, byte[]>> records =
        (change, context, time) -> new ProducerRecord<>(output, change.f0.getBytes(StandardCharsets.UTF_8), change.f1);
    KafkaSink<Tuple2<String, byte[]>> sink = KafkaSink.<Tuple2<String, byte[]>>builder()
        .setBootstrapServers(args[0]).setRecordSerializer(records).setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE).setTransactionalIdPrefix(output)
        .setProperty("transaction.timeout.ms", "600000").setProperty("linger.ms", "50").setProperty("batch.size", "262144").build();

    var events = env.fromSource(source, WatermarkStrategy.noWatermarks(), "events").map(new KeepHere());
    DataStreamUtils.reinterpretAsKeyedStream(events, event -> event.key, Types.STRING).flatMap(new Fold(job)).sinkTo(sink);
    env.execute();
  }

  /** Spares Flink a shuffle of input that Kafka has already keyed, by padding each key until it belongs to this subtask. */
  static final class KeepHere extends RichMapFunction<Event, Event> {
    @Override
    public Event map(Event event) {
      int here = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      event.key = event.user;
      while (KeyGroupRangeAssignment.assignKeyToParallelOperator(event.key, KEY_GROUPS, PARALLELISM) != here) {
        event.key += "+";
      }
      return event;
    }
  }

  static final class Fold extends RichFlatMapFunction<Event, Tuple2<String, byte[]>> {
    private final Job job;
    private transient ValueState<double[]> users;

    Fold(Job job) {
      this.job = job;
    }

    @Override
    public void open(OpenContext context) {
      users = getRuntimeContext().getState(new ValueStateDescriptor<>("users", double[].class));
    }

    @Override
    public void flatMap(Event event, Collector<Tuple2<String, byte[]>> out) throws Exception {
      users.update(job.process(users.value(), event, change -> out.collect(Tuple2.of(event.user, change))));
    }
  }
}
