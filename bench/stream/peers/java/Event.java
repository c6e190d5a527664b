/** The fields of a record that any workload reads. It is a plain object, as Flink's quickest serializer needs. */
public final class Event {
  public String user;
  public String key;
  public String item;
  public String title;
  public String genres;
  public int month;
  public int day;
  public int checkin;
  public int checkout;
  public double updated;
  public boolean cancelled;
  public int service;
  public int direction;
  public int network = 4;
  public int plan;
  public double amount;
  public double duration;
  public double size;
}
