# Taste segments from MovieTweetings (Dooms et al.), whose ratings stand in for stream starts.
# A lookup's file is found beside the spec, so copy this one next to ratings.dat and movies.dat:
#   shoal segment ratings.dat --spec movietweetings.yaml --out results
extends: video
name: movietweetings

sources:
  starts:
    delimiter: "::"
    columns: [user_id, video_id, rating, started_at]
    fields:
      title:
        from: video_id
        lookup: {file: movies.dat, delimiter: "::", columns: [id, title, genres], key: id, value: title}
      genre:
        from: video_id
        lookup: {file: movies.dat, delimiter: "::", columns: [id, title, genres], key: id, value: genres}

segmentations:
  # Most users here have only a few films, so `taste` gathers round single hits. Genres are steadier.
  genre_taste:
    method: spherical
    features: [genres]
    scale: none
    profile: [videos]
