stages:
  range-check: {after: [prestage-upload]}
  ntt: {after: [range-check]}
  split-msm: {after: [range-check]}
