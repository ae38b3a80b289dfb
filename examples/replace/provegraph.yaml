# Every stage is replaced. Any subset of these lines works too.
stages:
  synthesize: {use: synthesize/heap}
  pin: {use: pin/none}
  prestage-upload: {use: prestage-upload/fill}
  ntt: {use: ntt/host}
  h-msm: {use: h-msm/host}
  split-msm: {use: split-msm/host}
  tail-msm: {use: tail-msm/host}
  assemble: {use: assemble/own}
  verify: {use: verify/own}
