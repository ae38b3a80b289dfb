# One partition is synthesized while one other computes. No witness is pinned,
# and a partition keeps the card until it can give its buffers back.
pipeline: prestage
max-in-flight: 2
stages:
  synthesize: {workers: 1}
  pin: {remove: true}
  prestage-upload: {workers: 1}
  ntt: {workers: 1, queue: 1}
  h-msm: {workers: 1}
  split-msm: {workers: 1}
  tail-msm: {workers: 1}
hold-gpu:
  on-card: [prestage-upload, ntt, h-msm, split-msm, tail-msm]
