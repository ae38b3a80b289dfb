# Each of two workers uploads from pageable memory and computes while it holds
# the mutex. With one GPU slot, they take turns at the card.
pipeline: prestage
stages:
  synthesize: {workers: 2}
  pin: {remove: true}
  prestage-upload: {workers: 2, options: {pageable: true}}
  ntt: {queue: 1}
hold-gpu:
  on-card: [prestage-upload, ntt, h-msm, split-msm, tail-msm]
