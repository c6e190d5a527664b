import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Arguments: brokers, input topic, output topic, model folder, state folder, memory or rocksdb, and the workload. */
public final class Streams {
  public static void main(String[] args) throws Exception {
    Job job = Job.open(args[6], args[3], args[4]);
    var bytes = Serdes.ByteArray();
    var store = args[5].equals("memory")
        ? Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("users"), bytes, bytes)
        : Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("users"), bytes, bytes).withCachingEnabled();
    Topology topology = new Topology()
        .addSource("events", bytes.deserializer(), bytes.deserializer(), args[1])
        .addProcessor("fold", () -> new Fold(job), "events")
        .addStateStore(store, "fold")
        .addSink("changes", args[2], bytes.serializer(), bytes.serializer(), "fold");
    Properties config = new Properties();
    config.putAll(Map.of(
        "application.id", args[2], "bootstrap.servers", args[0], "state.dir", args[4],
        "processing.guarantee", "exactly_once_v2", "commit.interval.ms", "1000",
        "num.stream.threads", Runtime.getRuntime().availableProcessors(), "statestore.cache.max.bytes", 256 << 20,
        "max.poll.records", "5000", "producer.batch.size", "262144", "consumer.receive.buffer.bytes", "1048576"));
    new KafkaStreams(topology, config).start();
    Thread.currentThread().join();
  }

  static final class Fold implements Processor<byte[], byte[], byte[], byte[]> {
    private final Job job;
    private ProcessorContext<byte[], byte[]> context;
    private KeyValueStore<byte[], byte[]> users;

    Fold(Job job) {
      this.job = job;
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
      this.context = context;
      users = context.getStateStore("users");
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      double[] state = null;
      byte[] stored = users.get(record.key());
      if (stored != null) {
        state = new double[stored.length / 8];
        ByteBuffer.wrap(stored).asDoubleBuffer().get(state);
      }
      state = job.process(state, job.parse(record.value()), change -> context.forward(record.withValue(change)));
      ByteBuffer packed = ByteBuffer.allocate(8 * state.length);
      packed.asDoubleBuffer().put(state);
      users.put(record.key(), packed.array());
    }
  }
}
