# The 16-feature job. The benchmark replaces NAME and TOPIC.
name: NAME
sources:
  usage:
    topic: TOPIC
    user: user_id
    time: at
    fields: {service: text, amount: number, minutes: number, megabytes: number}
features:
  voice_events: {op: count, where: service == "voice"}
  voice_amount: {op: sum, of: amount, where: service == "voice"}
  voice_minutes: {op: sum, of: minutes, where: service == "voice"}
  voice_megabytes: {op: sum, of: megabytes, where: service == "voice"}
  video_events: {op: count, where: service == "video"}
  video_amount: {op: sum, of: amount, where: service == "video"}
  video_minutes: {op: sum, of: minutes, where: service == "video"}
  video_megabytes: {op: sum, of: megabytes, where: service == "video"}
  music_events: {op: count, where: service == "music"}
  music_amount: {op: sum, of: amount, where: service == "music"}
  music_minutes: {op: sum, of: minutes, where: service == "music"}
  music_megabytes: {op: sum, of: megabytes, where: service == "music"}
  games_events: {op: count, where: service == "games"}
  games_amount: {op: sum, of: amount, where: service == "games"}
  games_minutes: {op: sum, of: minutes, where: service == "games"}
  games_megabytes: {op: sum, of: megabytes, where: service == "games"}
segmentations:
  usage:
    method: kmeans
    k: 10
    # So that every system's answer is the nearest centroid, whatever path a user took.
    scale: none
    margin: 0
    features: [
      voice_events, voice_amount, voice_minutes, voice_megabytes,
      video_events, video_amount, video_minutes, video_megabytes,
      music_events, music_amount, music_minutes, music_megabytes,
      games_events, games_amount, games_minutes, games_megabytes,
    ]
