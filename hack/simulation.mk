# As in: make soak HISTORIES=50000 FIRST_SEED=10001
HISTORIES ?= 10000
FIRST_SEED ?= 1
SEED ?= 1

.PHONY: soak replay

soak: ## Run 10,000 simulated histories, and print the seed of any that fails
	go test ./test/simulation -count=1 -timeout 0 -run '^TestRandomHistories$$' -quiet -histories $(HISTORIES) -first-seed $(FIRST_SEED)

replay: ## Print the trace of one simulated history: make replay SEED=42
	go test ./test/simulation -count=1 -v -run '^TestRandomHistories$$' -seed $(SEED)
