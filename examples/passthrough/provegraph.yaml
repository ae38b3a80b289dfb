stages:
  after-input: {use: pass/partition}
  after-synthesize: {use: pass/assignment, after: [synthesize]}
  after-pin: {use: pass/assignment, after: [pin]}
  after-upload: {use: pass/uploaded, after: [prestage-upload]}
  after-ntt: {use: pass/quotient, after: [ntt]}
  after-h-msm: {use: pass/h-sum, after: [h-msm]}
  after-split: {use: pass/split, after: [split-msm]}
  after-tail: {use: pass/sums, after: [tail-msm]}
  after-assemble: {use: pass/result, after: [assemble]}
  after-verify: {use: pass/result, after: [verify]}
