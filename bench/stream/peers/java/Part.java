import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** One part of a model in model.json, over dense features: scaling, PCA and the nearest centroid, or else bands. */
final class Part implements Serializable {
  private record Column(
      int feature, double low, double high, double logUnit, double[] edges, double centre, double factor)
      implements Serializable {
    double cell(double[] features) {
      double x = Math.min(Math.max(features[feature], low), high);
      return ((logUnit != 0 ? Math.log(1 + x / logUnit) : edges.length > 0 ? bin(edges, x) : x) - centre) * factor;
    }
  }

  private final List<Column> columns = new ArrayList<>();
  private final int[] ids;
  private final double[] centres;
  private final double[] means;
  private final double[] deviations;
  private final double[][] components;

  Part(JsonNode part, List<String> features) {
    ids = ids(part);
    centres = numbers(part.at("/centres/values"));
    means = numbers(part.at("/space/pca/means"));
    deviations = numbers(part.at("/space/pca/deviations"));
    components = part.at("/space/pca/components").valueStream().map(Part::numbers).toArray(double[][]::new);
    for (JsonNode field : part.at("/space/fields")) {
      JsonNode keys = field.path("keys");
      JsonNode scales = field.get("scales");
      for (int i = 0; i < Math.max(1, keys.size()); i++) {
        JsonNode scale = scales.get(Math.min(i, scales.size() - 1));
        int feature = features.indexOf(field.get("feature").asText() + (keys.isEmpty() ? "" : "=" + keys.get(i).asText()));
        columns.add(new Column(
            feature, scale.at("/clip/low").asDouble(-Double.MAX_VALUE), scale.at("/clip/high").asDouble(Double.MAX_VALUE),
            scale.path("log_unit").asDouble(), numbers(scale.path("edges")),
            scale.path("centre").asDouble(), scale.get("factor").asDouble()));
      }
    }
    JsonNode banded = part.at("/bands/features");
    for (int i = 0; i < banded.size(); i++) {
      columns.add(new Column(features.indexOf(banded.get(i).asText()), -Double.MAX_VALUE, Double.MAX_VALUE, 0,
          numbers(part.at("/bands/edges/" + i)), 0, 1));
    }
  }

  static double[] numbers(JsonNode array) {
    return array.valueStream().mapToDouble(JsonNode::asDouble).toArray();
  }

  static int[] ids(JsonNode part) {
    return part.get("ids").valueStream().mapToInt(id -> Integer.parseInt(id.asText().substring(1))).toArray();
  }

  private static int bin(double[] edges, double x) {
    int bin = 0;
    while (bin < edges.length && edges[bin] <= x) {
      bin++;
    }
    return bin;
  }

  int assign(double[] features) {
    return ids[centres.length == 0 ? band(features) : nearest(project(features))];
  }

  private int band(double[] features) {
    int cell = 0;
    for (Column column : columns) {
      cell = cell * (column.edges.length + 1) + bin(column.edges, features[column.feature]);
    }
    return cell;
  }

  private double[] project(double[] features) {
    double[] row = new double[columns.size()];
    for (int j = 0; j < row.length; j++) {
      row[j] = columns.get(j).cell(features);
    }
    if (components.length == 0) {
      return row;
    }
    for (int j = 0; j < row.length; j++) {
      row[j] = (row[j] - means[j]) / deviations[j];
    }
    double[] projected = new double[components.length];
    for (int c = 0; c < projected.length; c++) {
      for (int j = 0; j < row.length; j++) {
        projected[c] += components[c][j] * row[j];
      }
    }
    return projected;
  }

  private int nearest(double[] row) {
    double least = Double.MAX_VALUE;
    int nearest = 0;
    for (int c = 0; c < ids.length; c++) {
      double distance = 0;
      for (int j = 0; j < row.length; j++) {
        double gap = row[j] - centres[c * row.length + j];
        distance += gap * gap;
      }
      if (distance < least) {
        least = distance;
        nearest = c;
      }
    }
    return nearest;
  }
}
