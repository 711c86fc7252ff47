.PHONY: demo-clusterapi

demo-clusterapi: ## Watch a Cluster API MachineDeployment at work in a local sandbox
	go build -o bin/ ./cmd/gcectl
	bin/gcectl demo-clusterapi
