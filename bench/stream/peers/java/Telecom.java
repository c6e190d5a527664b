import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The telecom preset. A line's state is six segments and its monthly sums. It has no timers, so silent lines never move. */
final class Telecom extends Job {
  private static final List<String> SERVICES = List.of("voice", "sms", "data", "packet", "topup");
  private static final List<String> NETWORKS = List.of("on_net", "off_net", "pstn", "international", "other");
  private static final List<String> PLANS = List.of("prepaid", "contract");
  private static final List<String> PACKETS = List.of("voice_on_net", "voice_off_net", "voice_international", "sms_on_net", "sms_off_net", "data");
  // Places in the features. Those before BOUGHT are monthly means.
  private static final int CALLS = 0, MINUTES = 10, TEXTS = 20, KILOBYTES = 30, ARPU = 31, FREQUENCY = 32, BOUGHT = 33, DATA_USE = 39, FEATURES = 42;
  private static final int SEGMENTATIONS = 6, MONTHS = 6;

  private final String[] names = new String[SEGMENTATIONS];
  private final Part[][] parts = new Part[SEGMENTATIONS][PLANS.size()];

  Telecom(Path file) throws IOException {
    List<String> features = new ArrayList<>();
    for (String kind : List.of("calls_out_", "calls_in_", "minutes_out_", "minutes_in_", "sms_out_", "sms_in_")) {
      NETWORKS.forEach(network -> features.add(kind + network));
    }
    features.addAll(List.of("kilobytes", "arpu", "frequency"));
    PACKETS.forEach(packet -> features.add("bought=" + packet));
    features.addAll(List.of("data_use=none", "data_use=some", "recency"));
    JsonNode models = new ObjectMapper().readTree(file.toFile()).get("models");
    for (int s = 0; s < SEGMENTATIONS; s++) {
      names[s] = models.get(s).get("segmentation").asText();
      for (JsonNode part : models.get(s).get("parts")) {
        for (int plan = 0; plan < PLANS.size(); plan++) {
          if (part.path("value").asText(PLANS.get(plan)).equals(PLANS.get(plan))) {
            parts[s][plan] = new Part(part, features);
          }
        }
      }
    }
  }

  @Override
  void read(Event event, String field, JsonParser parser) throws IOException {
    switch (field) {
      case "msisdn" -> event.user = parser.getText();
      case "at" -> event.month = month(parser);
      case "service" -> event.service = SERVICES.indexOf(parser.getText());
      case "plan" -> event.plan = PLANS.indexOf(parser.getText());
      case "direction" -> event.direction = parser.getText().equals("in") ? 1 : 0;
      case "network" -> event.network = NETWORKS.indexOf(parser.getText());
      case "packet" -> event.item = parser.getText();
      case "seconds" -> event.duration = parser.getDoubleValue();
      case "bytes" -> event.size = parser.getDoubleValue();
      case "charge" -> event.amount = Math.rint(parser.getDoubleValue() * 10_000);
      default -> parser.skipChildren();
    }
  }

  @Override
  double[] fold(double[] state, Event event, Consumer<byte[]> changes) {
    int route = NETWORKS.size() * event.direction + event.network;
    state = add(add(state == null ? new double[SEGMENTATIONS] : state, event, FREQUENCY, 1), event, ARPU, event.amount);
    state = switch (event.service) {
      case 0 -> add(add(state, event, CALLS + route, 1), event, MINUTES + route, event.duration);
      case 1 -> add(state, event, TEXTS + route, 1);
      case 2 -> add(state, event, KILOBYTES, event.size);
      case 3 -> add(state, event, BOUGHT + PACKETS.indexOf(event.item), 1);
      default -> state;
    };
    double[] features = derive(state, event.month);
    for (int s = 0; s < SEGMENTATIONS; s++) {
      move(state, s, parts[s][event.plan].assign(features), event, names[s], changes);
    }
    return state;
  }

  private static double[] add(double[] state, Event event, int feature, double amount) {
    return Cells.add(state, SEGMENTATIONS, event.month << 6 | feature, amount);
  }

  private static double[] derive(double[] state, int month) {
    double[] features = new double[FEATURES];
    int activeMonths = 0;
    for (int at = SEGMENTATIONS; at < state.length; at += 2) {
      int key = (int) state[at];
      if (key >> 6 > month - MONTHS) {
        features[key & 63] += state[at + 1];
        activeMonths += (key & 63) == FREQUENCY ? 1 : 0;
      }
    }
    features[ARPU] /= 10_000;
    for (int i = 0; i < DATA_USE; i++) {
      features[i] = i < BOUGHT ? features[i] / activeMonths : Math.min(features[i], 1);
    }
    for (int i = MINUTES; i < TEXTS; i++) {
      features[i] /= 60;
    }
    features[KILOBYTES] /= 1024;
    features[DATA_USE + (features[KILOBYTES] > 0 ? 1 : 0)] = 1;
    return features;
  }
}
