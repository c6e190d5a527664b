import java.util.Arrays;

/** Sparse accumulators, as pairs of a key and a value after a fixed head. Most of a dense table would be zeros. */
final class Cells {
  /** Returns the state with the key in it, and that pair moved to the end. */
  static double[] open(double[] state, int head, double key) {
    for (int at = head; at < state.length; at += 2) {
      if (state[at] == key) {
        double value = state[at + 1];
        System.arraycopy(state, state.length - 2, state, at, 2);
        state[state.length - 2] = key;
        state[state.length - 1] = value;
        return state;
      }
    }
    state = Arrays.copyOf(state, state.length + 2);
    state[state.length - 2] = key;
    return state;
  }

  static double[] add(double[] state, int head, double key, double amount) {
    if (amount != 0) {
      state = open(state, head, key);
      state[state.length - 1] += amount;
    }
    return state;
  }
}
