VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# ./... leaves out testdata, where the test harness and the stand-ins live.
PACKAGES = ./... $(sort $(dir $(shell find . -path '*/testdata/*' -name '*.go')))

# Scripts spend much of their time waiting, so more of them run at once than there are cores.
GO_TEST = go test -timeout 40m -parallel 8
CONCURRENT_SCRIPTS := TestScripts/^(consent|sessions|tasks|workers|editors|feishu|slack|web)$$
UNRACED := amux/cmd/% amux/skills amux/skills/% amux/gitops/internal/patch amux/runtime/document

LINT_VERSION := v2.15.0
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/amux/tools
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint

# The versions that the presets, the MCP proxy, amux acp and the plugin branch are tested with.
AGENT_PACKAGES := @agentclientprotocol/claude-agent-acp@0.101.0 opencode-ai@1.18.33 @qwen-code/qwen-code@0.24.4 \
	@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31 acpx@0.19.1 \
	@anthropic-ai/claude-code@2.1.318 @openai/codex@0.177.4 skills@1.7.4
AGENTS ?= $(dir $(TOOLS))agents

# The model servers that amux is tested with, from conda-forge. Each has a prefix
# of its own: in a shared one, Ollama loads llama.cpp's libggml and crashes.
LLAMA_PACKAGE := llama.cpp=9222=cpu*
OLLAMA_PACKAGE := ollama=0.24.0=cpu*
SERVERS ?= $(dir $(TOOLS))servers

DIST ?= dist
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

BENCH ?= Library
BENCHTIME ?= 1s

.PHONY: build run demo demo-web screenshot install dist test test-web test-agents test-servers test-dist bench lint clean

build:
	CGO_ENABLED=0 go build -ldflags '-X main.stamp=$(VERSION)' -o bin/amux ./cmd/amux

run: build
	@bin/amux chat

demo: build
	@sh docs/demo.sh bin/amux

demo-web: build
	@CGO_ENABLED=0 go run ./testdata/demo/run bin/amux

# The picture in the README.
screenshot:
	shots=$$(mktemp -d) && SCREENSHOTS=$$shots $(MAKE) test-web ARGS='-run Browser/tour' && cp $$shots/review.png docs && rm -r $$shots

install:
	CGO_ENABLED=0 go install -ldflags '-X main.stamp=$(VERSION)' ./cmd/amux

dist:
	rm -f '$(DIST)'/amux_*.tar.gz
	set -e; for platform in $(PLATFORMS); do \
		name='amux_$(VERSION)'_$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} \
			go build -trimpath -ldflags '-s -w -X main.stamp=$(VERSION)' -o "$(DIST)/$$name/amux" ./cmd/amux; \
		cp -R README*.md CHANGELOG.md docs "$(DIST)/$$name"; \
		COPYFILE_DISABLE=1 tar -C '$(DIST)' -czf "$(DIST)/$$name.tar.gz" "$$name"; \
		rm -r "$(DIST)/$$name"; \
	done
	cd '$(DIST)' && $(SHA256) amux_*.tar.gz >checksums.txt

# RACE=1 runs the tests of concurrent code under the race detector, which needs a C compiler, and the rest plainly.
test:
ifdef RACE
	CGO_ENABLED=1 $(GO_TEST) -race $(filter-out $(UNRACED),$(shell go list $(PACKAGES)))
	CGO_ENABLED=1 $(GO_TEST) -race -run '$(CONCURRENT_SCRIPTS)' ./cmd/amux
	CGO_ENABLED=0 $(GO_TEST) -skip '$(CONCURRENT_SCRIPTS)' $(filter $(UNRACED),$(shell go list $(PACKAGES)))
else
	CGO_ENABLED=0 $(GO_TEST) $(PACKAGES)
endif

# Drives the web page in the Chromium that is on PATH, or that CHROMIUM names. ARGS go to go test.
test-web:
	CGO_ENABLED=0 go test -tags web -count 1 -timeout 20m -parallel 2 -run Browser $(ARGS) ./cmd/amux

# Runs the real coding agents on a scripted model, the reference MCP servers, acpx, and the installers of plugins. ARGS go to go test.
test-agents:
	@node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' && rg --version >/dev/null && uv --version >/dev/null || \
		{ echo 'test-agents needs Node.js 22 or later, ripgrep and uv on PATH' >&2; exit 1; }
	npm install --prefix $(AGENTS) --save-exact --prefer-offline --no-audit --no-fund $(AGENT_PACKAGES)
	PATH="$(AGENTS)/node_modules/.bin:$$PATH" CGO_ENABLED=0 go test -tags agents -count 1 -timeout 30m \
		-exec 'sh $(CURDIR)/testdata/loopback-only.sh' -run 'Installed|TestScripts/editors/acpx' $(ARGS) ./runtime/agent ./runtime/tools ./cmd/amux

# Runs the real llama.cpp and Ollama servers on a tiny model that the tests build. ARGS go to go test.
test-servers: $(SERVERS)/llama/bin/llama-server $(SERVERS)/ollama/bin/ollama
	PATH="$$PATH:$(SERVERS)/llama/bin:$(SERVERS)/ollama/bin" CGO_ENABLED=0 go test -tags servers -count 1 -timeout 30m \
		-exec 'sh $(CURDIR)/testdata/loopback-only.sh' -run Servers $(ARGS) ./cmd/amux

# Run it before a release.
test-dist:
	MAKE='$(MAKE)' SHA256='$(SHA256)' sh testdata/dist.sh

# The library beside plain git. BENCH=. runs the benchmarks of every package, one package at a time.
bench:
	CGO_ENABLED=0 go test -p 1 -run '^$$' -bench '$(value BENCH)' -benchtime $(BENCHTIME) -timeout 0 ./...

lint: $(GOLANGCI_LINT)
	CGO_ENABLED=0 go vet -tags agents,servers,web $(PACKAGES)
	CGO_ENABLED=0 $(GOLANGCI_LINT) run --build-tags servers,web $(PACKAGES)

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(SERVERS)/llama/bin/llama-server:
	micromamba create -y -p $(SERVERS)/llama -c conda-forge '$(LLAMA_PACKAGE)'

$(SERVERS)/ollama/bin/ollama:
	micromamba create -y -p $(SERVERS)/ollama -c conda-forge '$(OLLAMA_PACKAGE)'

clean:
	rm -rf bin dist
