import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Consumer;

/** The 16-feature job. A user's state is the features and a segment. */
class Usage extends Job {
  private static final int FEATURES = 16;

  /** Each is a segment's id and then its centroid. */
  private final double[][] model;

  Usage(Path file) throws IOException {
    model = Files.readAllLines(file).stream()
        .map(line -> Arrays.stream(line.split(" ")).mapToDouble(Double::parseDouble).toArray())
        .toArray(double[][]::new);
  }

  @Override
  void read(Event event, String field, JsonParser parser) throws IOException {
    switch (field) {
      case "user_id" -> event.user = parser.getText();
      case "service" -> event.service = service(parser.getText());
      case "amount" -> event.amount = parser.getDoubleValue();
      case "minutes" -> event.duration = parser.getDoubleValue();
      case "megabytes" -> event.size = parser.getDoubleValue();
      default -> parser.skipChildren();
    }
  }

  static int service(String name) {
    return switch (name) {
      case "voice" -> 0;
      case "video" -> 1;
      case "music" -> 2;
      default -> 3;
    };
  }

  @Override
  double[] fold(double[] state, Event event, Consumer<byte[]> changes) {
    if (state == null) {
      state = new double[FEATURES + 1];
    }
    int at = 4 * event.service;
    state[at]++;
    state[at + 1] += event.amount;
    state[at + 2] += event.duration;
    state[at + 3] += event.size;
    double least = Double.MAX_VALUE;
    int nearest = 0;
    for (double[] segment : model) {
      double distance = 0;
      for (int i = 0; i < FEATURES; i++) {
        double gap = state[i] - segment[i + 1];
        distance += gap * gap;
      }
      if (distance < least) {
        least = distance;
        nearest = (int) segment[0];
      }
    }
    move(state, FEATURES, nearest, event, "usage", changes);
    return state;
  }
}
