# Value segments from two hotels' bookings (Antonio, de Almeida and Nunes, 2019). The file has no
# guest id, so the travel agent stands in for the guest.
#   shoal segment hotel_bookings.csv.zip --spec examples/hotel-bookings.yaml --out results
extends: hotel
name: hotel-bookings

sources:
  bookings:
    user: {from: agent} # NULL for a direct booking, which is rejected
    fields:
      year: {type: number, from: arrival_date_year}
      month: {type: text, from: arrival_date_month}
      day: {type: number, from: arrival_date_day_of_month}
      lead_time: number
      weekend_nights: {type: number, from: stays_in_weekend_nights}
      week_nights: {type: number, from: stays_in_week_nights}
      daily_rate: {type: number, from: adr}
      hotel: text
      market_segment: text
      checkin: {expr: "date(year, month, day)"}
      checkout: {expr: "add_days(checkin, weekend_nights + week_nights)"}
      booked_at: {expr: "add_days(checkin, -lead_time)"}
      rooms: {value: 1}
      revenue: {expr: "daily_rate * max(nights, 1)"}
      status: {from: reservation_status}
    where: status == "Check-Out" and daily_rate >= 0

features:
  hotel: {op: last, of: hotel}
  market_segment: {op: last, of: market_segment}

segmentations:
  value:
    profile: [value_premium, total_revenue, hotel, market_segment]
