GO ?= go
# `make tools` installs into .tools; a copy on PATH serves too.
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/node_modules/.bin:$(PATH)

# The race detector needs cgo, and slows arithmetic tenfold, so it runs only on
# the packages whose job is concurrency.
RACE_PACKAGES = ./stage/... ./graph/... ./tracing ./gpu ./stages ./pipelines
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
DEMO = testdata/circom/chain-bn254

.PHONY: build lib test demo lint kernels tools clean

build:
	CGO_ENABLED=0 $(GO) build -o bin/provegraph ./cmd/provegraph

# The C library, shared and static. Its header replaces the one that cgo writes.
LIBDIR ?= bin
lib:
	CGO_ENABLED=1 $(GO) build -buildmode=c-shared -ldflags='-w -extldflags=-Wl,-soname,libprovegraph.so' -o $(LIBDIR)/libprovegraph.so ./cmd/libprovegraph
	CGO_ENABLED=1 $(GO) build -buildmode=c-archive -ldflags=-w -o $(LIBDIR)/libprovegraph.a ./cmd/libprovegraph
	rm -f $(LIBDIR)/libprovegraph.h
	cp cmd/libprovegraph/provegraph.h $(LIBDIR)/

test:
	$(GO) test $(filter-out $(shell $(GO) list $(RACE_PACKAGES)),$(shell $(GO) list ./...))
	$(GO) test $(RACE) $(RACE_PACKAGES)

demo: build
	bin/provegraph prove --timings $(DEMO)/circuit.zkey $(DEMO)/witness.wtns bin/proof.json bin/public.json
	bin/provegraph verify $(DEMO)/verification_key.json bin/public.json bin/proof.json

# The linter's cache holds absolute paths, so checkouts must not share one.
lint:
	$(GO) vet ./...
	env GOLANGCI_LINT_CACHE=$(CURDIR)/.tools/lint-cache golangci-lint run ./...
	env tsc --allowJs --checkJs --noEmit --target es2022 --lib es2022,dom,dom.iterable --strict tracing/timeline/page/*.js

# Needs nvcc on PATH, or NVCC, and no card.
kernels:
	$(GO) generate ./cuda ./examples/rangecheck

tools:
	.ci/tools

clean:
	rm -rf bin .tools
