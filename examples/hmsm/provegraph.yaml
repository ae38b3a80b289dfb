stages:
  h-msm: {use: h-msm/buckets, options: {window: 4}}
