.PHONY: bench

# docs/performance.md explains these.
SCENARIO ?= fleet,drain,rollout
N ?= 0
PEER_BIN ?=
PROFILE ?=

bench: build ## Measure the controller at fleet scale (SCENARIO=, N=, PEER_BIN=, PROFILE=)
	go build -o bin/ ./test/bench $(if $(PROFILE),./test/bench/profiled)
	$(if $(PROFILE),mkdir -p '$(PROFILE)' && PROFILE_DIR='$(abspath $(PROFILE))') bin/bench -scenarios='$(SCENARIO)' -n='$(N)' -peer='$(PEER_BIN)' \
		$(if $(PROFILE),-controller=bin/profiled -profiles='$(PROFILE)')

.PHONY: test-autoscaler

test-autoscaler: ## Roll a set beside OpenShift's real cluster autoscaler (AUTOSCALER_BIN=)
	go test -tags autoscaler -vet=off -count=1 -run WhereTheLoadPutThem $(TESTFLAGS) ./test/rollout
