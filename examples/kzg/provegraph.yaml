# This graph is not a proof, so it starts from no built-in pipeline.
pipeline: none
device: auto
stages:
  read:
    workers: 2
  upload:
    after: [read]
    queue: 1
  interpolate:
    after: [upload]
  commit:
    after: [interpolate]
# One worker runs both stages, and keeps the GPU mutex in between.
hold-gpu:
  compute: [interpolate, commit]
