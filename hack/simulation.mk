# As in: make soak HISTORIES=50000 COMPANION_HISTORIES=20000 CLUSTER_HISTORIES=5000 SET_HISTORIES=5000 FIRST_SEED=10001
HISTORIES ?= 10000
COMPANION_HISTORIES ?= 4000
CLUSTER_HISTORIES ?= 1000
SET_HISTORIES ?= 2000
FIRST_SEED ?= 1
SEED ?= 1

simulate = go test ./test/simulation -count=1 -timeout 0

.PHONY: soak replay

soak: ## Simulate 10,000 histories of machines, 4,000 of companions, 1,000 of clusters and 2,000 of sets, and print each seed that fails
	$(simulate) -run '^TestRandomHistories$$/machines' -quiet -histories $(HISTORIES) -first-seed $(FIRST_SEED)
	$(simulate) -run '^TestRandomHistories$$/companions' -quiet -histories $(COMPANION_HISTORIES) -first-seed $(FIRST_SEED)
	$(simulate) -run '^TestRandomHistories$$/clusters' -quiet -histories $(CLUSTER_HISTORIES) -first-seed $(FIRST_SEED)
	$(simulate) -run '^TestRandomHistories$$/sets' -quiet -histories $(SET_HISTORIES) -first-seed $(FIRST_SEED)

replay: ## Print the traces of one seed's simulated histories: make replay SEED=42 [OF=machines|companions|clusters|sets]
	$(simulate) -v -run '^TestRandomHistories$$/$(OF)' -seed $(SEED)
