# Two workers take turns at the card. Each uploads from pageable memory and
# computes while it holds the mutex.
pipeline: prestage
stages:
  synthesize: {workers: 2}
  pin: {remove: true}
  prestage-upload: {workers: 2, options: {pageable: true}}
hold-gpu:
  on-card: [prestage-upload, ntt, h-msm, split-msm, tail-msm]
