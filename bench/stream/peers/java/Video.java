import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.function.Consumer;

/**
 * The video preset. A user's state is a segment, the last month of each video, and starts by genre and month.
 * A video's key is its column in the model, or else a negative hash.
 */
final class Video extends Job {
  private static final int MONTHS = 12;

  private final HashMap<String, Integer> columns = new HashMap<>();
  private final int[] ids;
  /** By column, then by segment. */
  private final float[] centres;

  Video(Path file) throws IOException {
    JsonNode part = new ObjectMapper().readTree(file.toFile()).at("/models/0/parts/0");
    part.at("/space/fields/0/keys").forEach(key -> columns.put(key.asText(), columns.size()));
    ids = Part.ids(part);
    double[] values = Part.numbers(part.at("/centres/values"));
    centres = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      centres[i % columns.size() * ids.length + i / columns.size()] = (float) values[i];
    }
  }

  @Override
  void read(Event event, String field, JsonParser parser) throws IOException {
    switch (field) {
      case "user_id" -> event.user = parser.getText();
      case "started_at" -> event.month = month(parser);
      case "video_id" -> event.item = parser.getText();
      case "title" -> event.title = parser.getText();
      case "genre" -> event.genres = parser.getText();
      default -> parser.skipChildren();
    }
  }

  private static double hashed(String text, int month) {
    return -1 - (Integer.toUnsignedLong(text.hashCode()) << 16 | month);
  }

  @Override
  double[] fold(double[] state, Event event, Consumer<byte[]> changes) {
    String video = event.title + " [" + event.item + "]";
    Integer column = columns.get(video);
    state = Cells.open(state == null ? new double[1] : state, 1, column == null ? hashed(video, 0) : column);
    state[state.length - 1] = event.month;
    for (String genre : event.genres.split("\\|")) {
      state = Cells.add(state, 1, hashed(genre, event.month), 1);
    }
    float[] similarity = new float[ids.length];
    for (int at = 1; at < state.length; at += 2) {
      if (state[at] >= 0 && state[at + 1] > event.month - MONTHS) {
        for (int c = 0; c < ids.length; c++) {
          similarity[c] += centres[(int) state[at] * ids.length + c];
        }
      }
    }
    int nearest = 0;
    for (int c = 1; c < ids.length; c++) {
      nearest = similarity[c] > similarity[nearest] ? c : nearest;
    }
    move(state, 0, ids[nearest], event, "taste", changes);
    return state;
  }
}
