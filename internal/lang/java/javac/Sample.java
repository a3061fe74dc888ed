import java.io.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Never run. Compiling it loads the parts of javac that everyday programs need. */
public class Sample {
  enum Size {
    SMALL,
    LARGE
  }

  static class Item<T> implements Comparable<Item<T>> {
    final T name;
    final int weight;

    Item(T name, int weight) {
      this.name = name;
      this.weight = weight;
    }

    @Override
    public int compareTo(Item<T> other) {
      return Integer.compare(weight, other.weight);
    }
  }

  static long cost(Size size, int[] weights) {
    long total = 0;
    for (int i = 0; i < weights.length; i++) {
      total += Math.max(weights[i], 1) * 2L;
    }
    switch (size) {
      case SMALL:
        return total;
      default:
        return total > 10 ? total << 1 : -total;
    }
  }

  public static void main(String[] args) throws IOException {
    List<Item<String>> items = new ArrayList<>();
    try (Scanner in = new Scanner(new BufferedReader(new InputStreamReader(System.in)))) {
      while (in.hasNext()) {
        items.add(new Item<>(in.next(), in.nextInt()));
      }
    } catch (NoSuchElementException e) {
      throw new IllegalStateException("after " + items.size() + " items", e);
    }
    Map<String, Integer> totals = new HashMap<>();
    for (Item<String> item : items) {
      totals.merge(item.name, item.weight, Integer::sum);
    }
    Function<Item<String>, String> label = item -> item.name + "=" + totals.get(item.name);
    System.out.println(items.stream().sorted().map(label).collect(Collectors.joining(", ")));
    System.out.printf("%d%n", cost(Size.LARGE, new int[] {1, 2}));
  }
}
