# One partition at a time, from its witness to its proof.
pipeline: prestage
max-in-flight: 1
