stages:
  audit: {after: [verify]}
