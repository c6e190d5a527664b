package shoal;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.List;
import javax.enterprise.inject.Produces;

/** Takes the place of the excluded config-index extension, which lists the settings that the UI may change. */
public class FixedSettings {
  @Produces
  DynamicConfigPropertyList none() {
    return new DynamicConfigPropertyList(List.of());
  }
}
