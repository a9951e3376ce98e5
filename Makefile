VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# ./... leaves out testdata, where the test harness and the stand-ins live.
PACKAGES = ./... $(sort $(dir $(shell find . -path '*/testdata/*' -name '*.go')))

LINT_VERSION := v2.15.0
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/amux/tools
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build run demo test lint clean

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/amux ./cmd/amux

run: build
	@bin/amux chat

demo: build
	@sh docs/demo.sh bin/amux

# RACE=1 adds the race detector, which needs a C compiler.
test:
	$(if $(RACE),CGO_ENABLED=1 go test -race,CGO_ENABLED=0 go test) $(PACKAGES)

lint: $(GOLANGCI_LINT)
	go vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

clean:
	rm -rf bin dist
