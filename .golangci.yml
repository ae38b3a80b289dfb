version: "2"

run:
  tests: true
  allow-parallel-runners: true
  relative-path-mode: cfg

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/provegraph/provegraph]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard]
  exclusions:
    rules:
      # Tests and test kits may import upwards.
      - linters: [depguard]
        path: _test\.go$|(^|/)(stages/stagetest|cuda/cudatest)/
      - linters: [errcheck]
        path: example_test\.go$
        source: defer .*\.Close\(\)
  settings:
    depguard:
      # Imports point down this list only:
      #
      #   cmd, cli, service and bench, internal/capi, gnark, pipelines, stages, gpu, cuda, groth16, graph, tracing, stage
      #
      # Each rule denies one row to the files of all the rows below it.
      rules:
        cli:
          list-mode: lax
          files: ["${config-path}/{internal/capi,service,internal/bench,internal/workload,gnark,internal/gnarkfile,internal/gnarkview,pipelines,stages,gpu,internal/gpu,cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/cli, desc: imports point downwards}
        service-and-bench:
          list-mode: lax
          files: ["${config-path}/{internal/capi,internal/workload,gnark,internal/gnarkfile,internal/gnarkview,pipelines,stages,gpu,internal/gpu,cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/service, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/bench, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/capi, desc: imports point downwards}
        gnark:
          list-mode: lax
          files: ["${config-path}/{internal/capi,internal/workload,pipelines,stages,gpu,internal/gpu,cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/gnark, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/gnark, desc: imports point downwards}
            - {pkg: github.com/consensys/gnark/, desc: only those who import package gnark link gnark}
        pipelines:
          list-mode: lax
          files: ["${config-path}/{stages,gpu,internal/gpu,cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/pipelines, desc: imports point downwards}
        stages:
          list-mode: lax
          files: ["${config-path}/{gpu,internal/gpu,cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/stages, desc: imports point downwards}
        gpu:
          list-mode: lax
          files: ["${config-path}/{cuda,groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/gpu, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/gpu, desc: imports point downwards}
        cuda:
          list-mode: lax
          files: ["${config-path}/{groth16,internal/curve,graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/cuda, desc: imports point downwards}
        groth16:
          list-mode: lax
          files: ["${config-path}/{graph,tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/groth16, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/curve, desc: imports point downwards}
        graph:
          list-mode: lax
          files: ["${config-path}/{tracing,stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/graph, desc: imports point downwards}
        tracing:
          list-mode: lax
          files: ["${config-path}/{stage,internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/tracing, desc: imports point downwards}
        stage:
          list-mode: lax
          files: ["${config-path}/{internal/atomicfile,internal/inputfile,internal/suggest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/stage, desc: imports point downwards}
        framework:
          list-mode: lax
          files: ["${config-path}/{graph,tracing,stage}/**"]
          deny:
            - {pkg: github.com/consensys, desc: the framework knows nothing of curves}
            - {pkg: github.com/ebitengine/purego, desc: the framework knows nothing of CUDA}
        examples:
          list-mode: lax
          files: ["${config-path}/examples/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/internal, desc: an example uses only the public API}
