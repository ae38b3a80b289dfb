# Partitions are synthesized and uploaded while another one computes.
stages:
  synthesize: {}
  pin: {after: [synthesize], workers: 2}
  prestage-upload: {after: [pin], workers: 2}
  ntt: {after: [prestage-upload], workers: 2, queue: 1}
  h-msm: {after: [ntt], workers: 2}
  split-msm: {after: [prestage-upload], workers: 2, queue: 1}
  tail-msm: {after: [split-msm], workers: 2}
  assemble: {after: [h-msm, tail-msm]}
  verify: {after: [assemble], workers: 4, queue: 4}
