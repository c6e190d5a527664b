import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The hotel preset. A guest's state is two segments, running totals, and the latest version of each booking. */
final class Hotel extends Job {
  private static final List<String> FEATURES = List.of(
      "frequency", "recency", "mean_revenue", "mean_nights", "mean_rooms", "mean_lead_days",
      "value_weighted", "value_premium");
  private static final int DAY = 86_400;

  /** The places of the totals in the state, and of the same figures in a booking. */
  private static final int COUNT = 2, REVENUE = 3, NIGHTS = 4, ROOMS = 5, LEAD_DAYS = 6, ROOM_NIGHTS = 7;
  /** A booking starts with these, where the state has its segments. */
  private static final int ID = 0, UPDATED = 1;
  /** The state's first booking follows its totals, and each booking is as long as they are. */
  private static final int WIDTH = 8;

  private final Part value;
  private final Part premium;

  Hotel(Path file) throws IOException {
    JsonNode models = new ObjectMapper().readTree(file.toFile()).get("models");
    value = new Part(models.at("/0/parts/0"), FEATURES);
    premium = new Part(models.at("/1/parts/0"), FEATURES);
  }

  @Override
  void read(Event event, String field, JsonParser parser) throws IOException {
    switch (field) {
      case "guest_id" -> event.user = parser.getText();
      case "booking_id" -> event.item = parser.getText();
      case "booked_at" -> event.day = day(parser.getText());
      case "updated_at" -> event.updated = seconds(parser.getText());
      case "status" -> event.cancelled = parser.getText().equals("cancelled");
      case "checkin" -> event.checkin = day(parser.getText());
      case "checkout" -> event.checkout = day(parser.getText());
      case "rooms" -> event.size = parser.getDoubleValue();
      case "revenue" -> event.amount = parser.getDoubleValue();
      default -> parser.skipChildren();
    }
  }

  private static int digits(String time, int from, int to) {
    return Integer.parseInt(time, from, to, 10);
  }

  private static int day(String time) {
    return (int) LocalDate.of(digits(time, 0, 4), digits(time, 5, 7), digits(time, 8, 10)).toEpochDay();
  }

  private static double seconds(String time) {
    return (double) DAY * day(time) + 3600 * digits(time, 11, 13) + 60 * digits(time, 14, 16) + digits(time, 17, 19);
  }

  @Override
  double[] fold(double[] state, Event event, Consumer<byte[]> changes) {
    if (state == null) {
      state = new double[WIDTH];
    }
    double id = Long.parseLong(event.item, 2, event.item.length(), 10);
    int at = state.length - WIDTH;
    while (at >= WIDTH && state[at + ID] != id) {
      at -= WIDTH;
    }
    if (at < WIDTH) {
      at = state.length;
      state = Arrays.copyOf(state, at + WIDTH);
    }
    if (event.updated < state[at + UPDATED]) {
      return state;
    }
    double[] booking = booking(id, event);
    for (int figure = COUNT; figure < WIDTH; figure++) {
      state[figure] += booking[figure] - state[at + figure];
    }
    System.arraycopy(booking, 0, state, at, WIDTH);

    double[] features = features(state);
    boolean hasBookings = state[COUNT] > 0;
    move(state, 0, hasBookings ? value.assign(features) : 0, event, "value", changes);
    move(state, 1, hasBookings ? premium.assign(features) : 0, event, "premium", changes);
    return state;
  }

  private static double[] booking(double id, Event event) {
    if (event.cancelled) {
      return new double[] {id, event.updated, 0, 0, 0, 0, 0, 0};
    }
    int nights = event.checkout - event.checkin;
    return new double[] {
      id, event.updated, 1, event.amount, nights, event.size, event.checkin - event.day,
      event.size * Math.max(nights, 1),
    };
  }

  /** Recency is 0, since this job looks at a guest only when they book. */
  private static double[] features(double[] state) {
    double count = state[COUNT];
    double revenue = state[REVENUE] / count;
    double nights = state[NIGHTS] / count;
    double rooms = state[ROOMS] / count;
    double leadDays = state[LEAD_DAYS] / count;
    double weighted = (2 * revenue + 2 * count + rooms + nights) / Math.max(leadDays, 1);
    return new double[] {count, 0, revenue, nights, rooms, leadDays, weighted, state[REVENUE] / state[ROOM_NIGHTS]};
  }
}
