# gnark's PLONK. Witnesses are solved and uploaded while another one computes.
stages:
  solve: {use: plonk/solve}
  upload: {use: plonk/upload, after: [solve], workers: 2}
  gather: {use: plonk/gather, after: [upload], workers: 2}
  commit-lro: {use: plonk/commit-lro, after: [gather], workers: 2}
  product: {use: plonk/product, after: [commit-lro], workers: 2}
  commit-z: {use: plonk/commit-z, after: [product], workers: 2}
  quotient: {use: plonk/quotient, after: [commit-z], workers: 2}
  commit-h: {use: plonk/commit-h, after: [quotient], workers: 2}
  evaluate: {use: plonk/evaluate, after: [commit-h], workers: 2}
  open: {use: plonk/open, after: [evaluate], workers: 2}
  verify: {use: plonk/verify, after: [open], workers: 4, queue: 4}
