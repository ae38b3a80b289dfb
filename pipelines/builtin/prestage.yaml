# Partitions are synthesized and uploaded while another one computes.
stages:
  synthesize: {}
  pin: {after: [synthesize], workers: 2}
  prestage-upload: {after: [pin], workers: 2}
  ntt: {after: [prestage-upload], queue: 4}
  h-msm: {after: [ntt]}
  split-msm: {after: [prestage-upload], queue: 1}
  tail-msm: {after: [split-msm]}
  assemble: {after: [h-msm, tail-msm]}
  verify: {after: [assemble], workers: 4, queue: 4}
