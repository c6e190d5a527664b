import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.function.Consumer;

/** What a workload does with one record, whichever engine runs it. A user's state is an array of numbers. */
abstract class Job implements Serializable {
  private static final JsonFactory JSON = JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();

  private String markerLog;

  static Job open(String workload, String models, String stateFolder) throws IOException {
    Job job = named(workload, models);
    job.markerLog = stateFolder + "-markers.log";
    return job;
  }

  private static Job named(String workload, String models) throws IOException {
    return switch (workload) {
      case "usage" -> new Usage(Path.of(models, "model.txt"));
      case "usage-avro" -> new UsageAvro(Path.of(models, "model.txt"));
      case "hotel" -> new Hotel(Path.of(models, "model.json"));
      case "telecom" -> new Telecom(Path.of(models, "model.json"));
      case "video" -> new Video(Path.of(models, "model.json"));
      default -> throw new IllegalArgumentException("no job for " + workload);
    };
  }

  abstract void read(Event event, String field, JsonParser parser) throws IOException;

  /** Returns the state, which is null for a new user, with the event folded in. */
  abstract double[] fold(double[] state, Event event, Consumer<byte[]> changes);

  /** Folds the event, and notes the time if it is a marker's. */
  final double[] process(double[] state, Event event, Consumer<byte[]> changes) {
    if (event.user.charAt(0) == '#') {
      try {
        String line = event.user + " " + System.currentTimeMillis() + "\n";
        Files.writeString(Path.of(markerLog), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return fold(state, event, changes);
  }

  Event parse(byte[] record) {
    Event event = new Event();
    try (JsonParser parser = JSON.createParser(record)) {
      parser.nextToken();
      for (String field; (field = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        read(event, field, parser);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return event;
  }

  /** Reads the month of an RFC 3339 time in UTC, without the cost of java.time. */
  static int month(JsonParser parser) throws IOException {
    String time = parser.getText();
    return 12 * Integer.parseInt(time, 0, 4, 10) + Integer.parseInt(time, 5, 7, 10);
  }

  static void move(double[] state, int slot, int to, Event event, String segmentation, Consumer<byte[]> changes) {
    if (state[slot] != to) {
      changes.accept(("{\"user\":\"" + event.user + "\",\"segmentation\":\"" + segmentation + "\",\"from\":\"s" + (int) state[slot] + "\",\"to\":\"s" + to + "\"}")
          .getBytes(StandardCharsets.UTF_8));
      state[slot] = to;
    }
  }
}
