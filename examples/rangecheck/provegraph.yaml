stages:
  range-check: {after: [prestage-upload]}
