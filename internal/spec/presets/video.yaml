# Taste segments for a video service, from the videos that each user starts.
# A record: {"user_id": "u-1", "started_at": "2026-01-05T20:15:00Z", "video_id": "v-42", "title": "Paper River", "genre": "Drama|Romance"}
name: video

sources:
  starts:
    topic: stream-starts
    user: {from: user_id}
    time: {from: started_at}
    fields:
      video_id: text
      title: {type: text, optional: true}
      genre: {type: text, optional: true, split: "|"}
      # What reports call a video. If one video goes by several titles, write `expr: video_id`.
      video: {expr: 'present(title) ? title + " [" + video_id + "]" : video_id'}

features:
  # 1 for each video started, however often, so that one rewatched film does not define a user.
  videos: {op: max, of: 1, by: video, window: 12 months}
  genres: {op: count, by: genre, window: 12 months}
  starts: {op: count, window: 12 months}

segmentations:
  taste:
    # Spherical K-means compares what users watch, not how much. With kmeans, light users all sit
    # near the origin. dbscan finds dense groups and calls the rest noise.
    method: spherical
    features: [videos]
    scale: none
    k: auto
    # The report ranks each segment's videos and genres by importance: the share of the
    # segment's users who started one, divided by that share among all users.
    profile: [genres, starts]

report:
  value: starts
  # A video is ranked only once this share and this number of a segment's users have started it.
  min_support: 0.02
  min_users: 5
