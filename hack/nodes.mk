.PHONY: test-nodes

test-nodes: ## Build clusters of real kubeadm nodes from the shipped template (needs Linux and root)
	go test -tags nodes -vet=off -count=1 -timeout 90m -v ./test/nodes $(TESTFLAGS)
