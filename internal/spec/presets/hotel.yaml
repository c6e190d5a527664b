# Value segments for a hotel's guests, from their bookings.
# A record: {"guest_id": "g-17", "booked_at": "2026-01-05T09:30:00Z", "checkin": "2026-02-01", "checkout": "2026-02-04", "rooms": 1, "revenue": 420.00}
name: hotel

sources:
  bookings:
    topic: bookings
    # A record whose id is empty or masked is rejected, and counted.
    user: {from: guest_id, missing: [masked, unknown, anonymous, n/a, '/\*|^[xX#]{3,}$/']}
    time: {from: booked_at}
    # Records with one booking_id are versions of one booking: the latest counts, or none if it is a cancellation.
    id: {from: booking_id, optional: true}
    updated: {from: updated_at, optional: true}
    fields:
      checkin: time
      checkout: time
      rooms: number
      revenue: number
      status: {type: text, optional: true}
      nights: {type: number, expr: "days(date(checkin), date(checkout))"}
      lead_days: {type: number, expr: "days(date(time), date(checkin))"}
    where: lower(trim(status)) not in ["cancelled", "canceled"]

features:
  frequency: {op: count}
  recency: {op: days_since_last}
  mean_revenue: {op: mean, of: revenue}
  mean_nights: {op: mean, of: nights}
  mean_rooms: {op: mean, of: rooms}
  mean_lead_days: {op: mean, of: lead_days}
  total_revenue: {op: sum, of: revenue}
  room_nights: {op: sum, of: "rooms * max(nights, 1)"} # a same-day stay counts as one night
  # Both values come from unclipped features, so that a guest's never depend on other guests.
  value_weighted:
    expr: (2 * mean_revenue + 2 * frequency + mean_rooms + mean_nights) / max(2 * recency + mean_lead_days, 1)
  value_premium: # the price of a room-night
    expr: total_revenue / room_nights

segmentations:
  value:
    method: kmeans
    features: [frequency, recency, mean_revenue, mean_nights, mean_rooms, mean_lead_days, value_weighted]
    clip: iqr
    scale: minmax
    k: auto # the elbow, checked by silhouette; the report shows both curves
    # Described but not clustered on. Add attributes such as `country: {op: last, of: country}` to see their lift.
    profile: [value_premium, total_revenue]
  premium:
    method: kmeans
    features: [frequency, value_premium]
    clip: iqr
    scale: minmax
    k: auto
    profile: [mean_revenue, mean_nights, mean_lead_days]

report:
  value: total_revenue
