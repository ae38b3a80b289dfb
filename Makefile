GO ?= go
# `make tools` installs into .tools; a copy on PATH serves too.
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/node_modules/.bin:$(PATH)

# The race detector needs cgo, and slows arithmetic tenfold, so it runs only on
# the packages whose job is concurrency.
RACE_PACKAGES = ./stage/... ./graph/... ./tracing ./gpu ./gpu/device ./stages ./pipelines ./internal/tasks
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
DEMO = testdata/circom/chain-bn254

.PHONY: build build-gnark lib dist packages cross fuzz test test-gnark slow demo lint lint-rust kernels tools oracle clean

BINDIR ?= bin
# make dist sets RELEASED, since a build outside a tagged clone does not know its version.
STAMP = -X github.com/provegraph/provegraph/internal/version.release=$(RELEASED)
build:
	CGO_ENABLED=0 $(GO) build -ldflags='$(STAMP)' -o $(BINDIR)/provegraph ./cmd/provegraph

# go.mod keeps the oldest supported gnark, so that no user has to upgrade. The
# targets that end in -gnark use another version, through a copy of go.mod.
GNARK ?= v0.16.3
GNARKDIR = .tools/gnark-$(GNARK)
WITH_GNARK = -modfile=$(GNARKDIR)/go.mod

# The overlay adds a file to the command that imports each package whose hints that
# gnark registers. Our own sources can import only those that every version has.
$(GNARKDIR)/overlay.json: go.mod go.sum Makefile
	mkdir -p $(GNARKDIR)
	cp go.mod go.sum $(GNARKDIR)/
	$(GO) get $(WITH_GNARK) github.com/consensys/gnark@$(GNARK)
	$(GO) list $(WITH_GNARK) -f '{{join .Imports "\n"}}' github.com/consensys/gnark/std >$(GNARKDIR)/imports
	{ echo 'package main'; sed '/internal/d; s/.*/import _ "&"/' $(GNARKDIR)/imports; } >$(GNARKDIR)/hints.go
	echo '{"Replace": {"cmd/provegraph/hints.go": "$(GNARKDIR)/hints.go"}}' >$@

build-gnark: $(GNARKDIR)/overlay.json
	CGO_ENABLED=0 $(GO) build $(WITH_GNARK) -overlay=$< -ldflags='$(STAMP)' -o $(BINDIR)/provegraph-gnark-$(GNARK) ./cmd/provegraph

# The C library, shared and static. Its header replaces the one that cgo writes.
LIBDIR ?= bin
lib:
	CGO_ENABLED=1 $(GO) build -buildmode=c-shared -ldflags='-w $(STAMP) -extldflags=-Wl,-soname,libprovegraph.so' -o $(LIBDIR)/libprovegraph.so ./cmd/libprovegraph
	CGO_ENABLED=1 $(GO) build -buildmode=c-archive -ldflags='-w $(STAMP)' -o $(LIBDIR)/libprovegraph.a ./cmd/libprovegraph
	rm -f $(LIBDIR)/libprovegraph.h
	cp cmd/libprovegraph/provegraph.h $(LIBDIR)/

# The archive of a release for this machine, laid out like /usr/local.
DISTDIR ?= dist
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
RELEASE = provegraph-$(VERSION)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
dist: TREE = $(DISTDIR)/$(RELEASE)
dist:
	rm -rf $(TREE)
	mkdir -p $(addprefix $(TREE)/,include share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d share/doc/provegraph)
	$(MAKE) build build-gnark lib BINDIR=$(TREE)/bin LIBDIR=$(TREE)/lib RELEASED=$(VERSION)
	mv $(TREE)/lib/provegraph.h $(TREE)/include/
	$(TREE)/bin/provegraph completion bash >$(TREE)/share/bash-completion/completions/provegraph
	$(TREE)/bin/provegraph completion zsh >$(TREE)/share/zsh/site-functions/_provegraph
	$(TREE)/bin/provegraph completion fish >$(TREE)/share/fish/vendor_completions.d/provegraph.fish
	$(MAKE) packages BINARY=$(TREE)/bin/provegraph
	cp -R README.md CHANGELOG.md docs $(TREE)/share/doc/provegraph/
	cd $(TREE) && find bin include lib share -type f -print0 | sort -z | xargs -0 sha256sum >SHA256SUMS
	tar -C $(DISTDIR) --owner=0 --group=0 --sort=name -czf $(TREE).tar.gz $(RELEASE)
	cd $(DISTDIR) && sha256sum $(RELEASE).tar.gz >$(RELEASE).tar.gz.sha256
	rm -rf $(TREE)

# The packages for Node and Python, each with BINARY inside. They need `make tools`.
BINARY ?= $(BINDIR)/provegraph
packages: WORK = $(abspath $(DISTDIR))/packages
packages: PYTHON = $(CURDIR)/.tools/python/bin/python
packages:
	rm -rf $(WORK)
	mkdir -p $(WORK)/node
	cp -R clients/python $(WORK)/
	cd clients/node && cp -R README.md package.json src tsconfig.json $(WORK)/node/
	ln -s $(CURDIR)/clients/node/node_modules $(WORK)/node/
	install -D $(BINARY) $(WORK)/node/bin/provegraph
	install -D $(BINARY) $(WORK)/python/src/provegraph/bin/provegraph
	cd $(WORK)/node && npm pkg set 'os[]=linux' "cpu[]=$$(node -p process.arch)" bin.provegraph=bin/provegraph && npm pack --silent --pack-destination ../..
	cd $(WORK) && $(PYTHON) -m pip wheel -q --no-build-isolation --no-index ./python
	cd $(WORK) && mv $$($(PYTHON) -m wheel tags --platform-tag manylinux2014_$$(uname -m) *.whl) ..
	rm -rf $(WORK)

# The command for other systems. The tests only type-check it for these.
CROSS = linux/arm64 darwin/arm64 darwin/amd64 windows/amd64
cross:
	for target in $(CROSS); do \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} $(GO) build -o $(BINDIR)/$$target/ ./cmd/provegraph || exit; \
	done

# Runs each fuzz test in turn. What one finds lands in its package's testdata.
FUZZTIME ?= 1m
fuzz:
	git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|^(.*)/.*:func (\w+).*|\1 \2|' | while read -r package name; do \
		$(GO) test ./$$package -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) || exit; \
	done

# Vetting is left to lint, which would repeat it. The service's tests take five minutes on two idle cores.
test:
	$(GO) test -vet=off -timeout 20m $(filter-out $(shell $(GO) list $(RACE_PACKAGES)),$(shell $(GO) list ./...))
	$(GO) test -vet=off $(RACE) $(RACE_PACKAGES)
	$(GO) test -vet=off $(RACE) -run TinyTasks ./gnark ./stages/calculator

# Each package whose tests link gnark or gnark-crypto. The release's tests only run other programs.
# With -short, the long tests of Filecoin's circuits and of the service do not run a second time.
test-gnark: $(GNARKDIR)/overlay.json
	$(GO) test -vet=off -short $(WITH_GNARK) $$($(GO) list -test -f '{{.ImportPath}} {{.Deps}}' ./... | \
		sed -n '/internal\/release/d; s|\.test .*github.com/consensys/gnark.*||p')

# The tests that are too long for CI. The first run has the Rust crates make keys for most of an hour.
SLOW_PACKAGES = $(sort $(dir $(shell git grep -lE 'fixture\.(Is)?Slow|PROVEGRAPH_TEST_SLOW' -- '*_test.go')))
slow: oracle
	.ci/tools slow
	PROVEGRAPH_TEST_SLOW=1 $(GO) test -vet=off -timeout 3h $(addprefix ./,$(SLOW_PACKAGES))

# The published Filecoin crates, as a judge for the tests. It needs Rust.
CARGO = CARGO_TARGET_DIR=$(CURDIR)/.tools/cargo cargo
oracle:
	$(CARGO) build --release --locked --manifest-path rust/filecoin-oracle/Cargo.toml
	mkdir -p .tools/bin
	ln -sf ../cargo/release/filecoin-oracle .tools/bin/

demo: build
	bin/provegraph prove --timings $(DEMO)/circuit.zkey $(DEMO)/witness.wtns bin/proof.json bin/public.json
	bin/provegraph verify $(DEMO)/verification_key.json bin/public.json bin/proof.json

# The linter's cache holds absolute paths, so checkouts must not share one. The assembly must be what its generator
# writes, but for the first line, which has the command.
lint: GENERATOR = internal/lanes/generate
lint:
	$(GO) vet ./...
	cd $(GENERATOR) && $(GO) vet ./... && env GOLANGCI_LINT_CACHE=$(CURDIR)/.tools/lint-cache golangci-lint run ./...
	$(GO) run -C $(GENERATOR) . -pkg lanes | sed 1d >.tools/kernels.s && sed 1d internal/lanes/kernels_amd64.s | cmp - .tools/kernels.s
	$(GO) run -C $(GENERATOR) ./blake -pkg blake | sed 1d >.tools/kernels.s && sed 1d ceremony/internal/blake/compress_amd64.s | cmp - .tools/kernels.s
	env GOLANGCI_LINT_CACHE=$(CURDIR)/.tools/lint-cache golangci-lint run ./...
	env tsc --allowJs --checkJs --noEmit --target es2022 --lib es2022,dom,dom.iterable --strict internal/timeline/page/*.js
	env tsc --allowJs --checkJs --noEmit --target es2022 --module es2022 --lib es2022,dom,dom.iterable --strict service/internal/front/page/*.js
	cd clients/node && npm run --silent lint
	cd clients/python && ruff check && ruff format --check && mypy src

# Two of the crates link the library, and their build script looks for it.
lint-rust: lib
	for manifest in rust/*/Cargo.toml; do \
		$(CARGO) fmt --check --manifest-path $$manifest && \
		$(CARGO) clippy --release --locked --all-targets --manifest-path $$manifest -- -D warnings || exit; \
	done

# Needs nvcc on PATH, or NVCC, and no card.
kernels:
	$(GO) generate ./cuda ./examples/rangecheck

tools:
	.ci/tools

clean:
	rm -rf bin dist .tools clients/node/dist clients/node/node_modules
