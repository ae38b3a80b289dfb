# The CPU finishes the sum in G2 while the card does those in G1.
pipeline: prestage
stages:
  tail-msm: {options: {queries: [a, b1, l]}}
  tail-g2: {use: tail-msm/cpu, after: [split-msm], options: {queries: [b2]}}
  add-sums: {after: [tail-msm, tail-g2]}
  assemble: {after: [h-msm, add-sums]}
