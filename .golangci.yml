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
        path: _test\.go$|(^|/)(stages/stagetest|cuda/cudatest|standin|gnarktest)/
      - linters: [errcheck]
        path: example_test\.go$
        source: defer .*\.Close\(\)
  settings:
    depguard:
      # Imports between top-level folders point down this list only:
      #
      #   cmd, cli, service, ceremony and the families (circom, gnark, filecoin), pipelines, stages, gpu,
      #   gpu/device, cuda, groth16, curve, graph, tracing, stage, internal
      #
      # Of internal, capi, family, filecoin, gnark and plantest count as families, workload sits just above stages, and trait, blame, layout, commit and
      # prepared just above gpu/device, libcuda and standin just above cuda, and binfile and circom just above groth16.
      # topology sits just above stage.
      # validate and logsource sit just above curve.
      # Each of the first rules denies one row to the files of all the rows below it.
      rules:
        cmd-cli:
          list-mode: lax
          files: ["${config-path}/{service,ceremony,gnark,filecoin,pipelines,stages,gpu,cuda,groth16,curve,graph,tracing,stage,internal}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/cmd, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/cli, desc: imports point downwards}
        service:
          list-mode: lax
          files: ["${config-path}/{ceremony,gnark,filecoin,pipelines,stages,gpu,cuda,groth16,curve,graph,tracing,stage,internal}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/service, desc: imports point downwards}
        families:
          list-mode: lax
          files: ["${config-path}/{pipelines,stages,gpu,cuda,groth16,curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{family/circom,filecoin,gnark,plantest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/internal/family/circom, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/gnark, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/gnark, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/filecoin, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/filecoin, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/capi, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/ceremony, desc: imports point downwards}
            - {pkg: github.com/consensys/gnark/, desc: only those who import package gnark link gnark}
        pipelines:
          list-mode: lax
          files: ["${config-path}/{stages,gpu,cuda,groth16,curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/pipelines, desc: imports point downwards}
        stages:
          list-mode: lax
          files: ["${config-path}/{gpu,cuda,groth16,curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/stages, desc: imports point downwards}
            - {pkg: github.com/provegraph/provegraph/internal/workload, desc: imports point downwards}
        gpu:
          list-mode: lax
          files: ["${config-path}/{cuda,groth16,curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/gpu, desc: imports point downwards}
        cuda:
          list-mode: lax
          files: ["${config-path}/{groth16,curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/cuda, desc: imports point downwards}
        groth16:
          list-mode: lax
          files: ["${config-path}/{curve,graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin,binfile,circom}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/groth16, desc: imports point downwards}
        curve:
          list-mode: lax
          files: ["${config-path}/{graph,tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin,validate,logsource,binfile,circom}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/curve, desc: imports point downwards}
        graph:
          list-mode: lax
          files: ["${config-path}/{tracing,stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/graph, desc: imports point downwards}
        tracing:
          list-mode: lax
          files: ["${config-path}/{stage,internal}/**", "!${config-path}/internal/{capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/tracing, desc: imports point downwards}
        stage:
          list-mode: lax
          files: ["${config-path}/internal/**", "!${config-path}/internal/{topology,capi,family,filecoin,gnark,plantest,workload,trait,blame,layout,commit,prepared,libcuda,standin}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/stage, desc: imports point downwards}
        circom-alone:
          list-mode: lax
          files: ["${config-path}/internal/family/circom/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/gnark, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/internal/gnark, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/filecoin, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/internal/filecoin, desc: no family imports another}
        gnark-alone:
          list-mode: lax
          files: ["${config-path}/{gnark,internal/gnark}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/internal/family/circom, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/filecoin, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/internal/filecoin, desc: no family imports another}
        filecoin-alone:
          list-mode: lax
          files: ["${config-path}/{filecoin,internal/filecoin}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/internal/family/circom, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/gnark, desc: no family imports another}
            - {pkg: github.com/provegraph/provegraph/internal/gnark, desc: no family imports another}
        device:
          list-mode: lax
          files: ["${config-path}/{gpu/device,cuda}/**"]
          deny:
            - {pkg: github.com/provegraph/provegraph/groth16, desc: the device knows no proof system}
            - {pkg: github.com/provegraph/provegraph/gpu$, desc: imports point downwards}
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
