# One set of build settings, so that every target shares the build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

# Arguments for `go test`, as in: make test TESTFLAGS='-run Spot' PACKAGES=./test/e2e
TESTFLAGS ?=
PACKAGES ?= ./...

.DEFAULT_GOAL := help
.PHONY: help build demo test test-unit test-race test-upgrade test-image vet lint generate verify-generated vendor clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z-]*:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the three binaries into bin/
	go build -o bin/ ./cmd/...

demo: ## Watch Machines become VMs and Nodes in a local sandbox
	go build -o bin/ ./cmd/gcectl
	bin/gcectl demo

test: ## Run the unit and end-to-end tests, fetching etcd and kube-apiserver if need be
	go test -vet=off -timeout 20m $(TESTFLAGS) $(PACKAGES)

# It goes through every package, so that none can be forgotten. With -short, a test that needs a server skips itself.
test-unit: ## Run the tests that need no etcd, API server or other downloaded program
	go test -vet=off -short $(TESTFLAGS) $(PACKAGES)

# The race detector has a build of its own, which is quicker without inlining and debugging information.
race_test = CGO_ENABLED=1 CC="$$cc" go test -race -gcflags='all=-l -dwarf=false' -vet=off -timeout 20m

test-race: ## Run the tests of pkg/ and 50 simulated histories under the race detector, fetching gcc if need be
	cc=$$(hack/c-compiler.sh) && $(race_test) ./pkg/... $(TESTFLAGS)
	cc=$$(hack/c-compiler.sh) && $(race_test) ./test/simulation -run '^TestRandomHistories$$/(machines|companions)' $(TESTFLAGS) -histories 50
	cc=$$(hack/c-compiler.sh) && $(race_test) ./test/simulation -run '^TestRandomHistories$$/(clusters|sets)' $(TESTFLAGS) -histories 5

test-upgrade: ## Hand work over from the last release, built from git history, to the present controller
	go test -tags upgrade -vet=off -timeout 20m $(TESTFLAGS) ./test/upgrade

test-image: ## Start the released image with runc, as OpenShift and our manifests start it (needs root)
	go test -tags container -vet=off -count=1 -timeout 20m $(TESTFLAGS) ./test/container

vet: ## Run go vet
	go vet -tags autoscaler,conformance,container,live,nodes,upgrade $(PACKAGES)

lint: ## Run golangci-lint, fetching it if need be
	hack/golangci-lint.sh run $(PACKAGES)

generate: ## Regenerate CRDs, deep copies, RBAC and mocks
	go generate ./...

verify-generated: ## Fail if `make generate` would change a file
	hack/verify-generated.sh

vendor: ## Copy the dependencies into vendor/ for offline builds
	go mod vendor

clean: ## Remove what the other targets made
	rm -rf bin dist vendor

include $(wildcard hack/*.mk)
