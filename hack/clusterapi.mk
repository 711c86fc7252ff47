.PHONY: demo-clusterapi release-clusterapi

demo-clusterapi: ## Watch a Cluster API MachineDeployment at work in a local sandbox
	go build -o bin/ ./cmd/gcectl
	bin/gcectl demo-clusterapi

# The defaults serve a trial on this machine. A release sets VERSION and IMAGE.
clusterapi_version = $(or $(VERSION),v0.0.0-dev)

release-clusterapi: ## Write the clusterctl provider repository into dist/
	go run ./hack/clusterctlrepo dist '$(clusterapi_version)' '$(or $(IMAGE),gce-actuator:$(clusterapi_version))'
