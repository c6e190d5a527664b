import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** The 16-feature job on bare Avro records. It reads the fields in order, which is Avro's quickest way. */
final class UsageAvro extends Usage {
  private static final ThreadLocal<BinaryDecoder> DECODERS =
      ThreadLocal.withInitial(() -> DecoderFactory.get().binaryDecoder(new byte[0], null));

  UsageAvro(Path file) throws IOException {
    super(file);
  }

  @Override
  Event parse(byte[] record) {
    BinaryDecoder in = DecoderFactory.get().binaryDecoder(record, DECODERS.get());
    Event event = new Event();
    try {
      event.user = in.readString();
      in.readLong();
      event.service = service(in.readString());
      event.amount = in.readDouble();
      event.duration = in.readDouble();
      event.size = in.readDouble();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return event;
  }
}
