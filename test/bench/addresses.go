package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

var addresses = kind{
	groupVersion: "compute.cnrm.cloud.google.com/v1beta1", resource: "computeaddresses",
	crds:       []string{"companions/crd/*.yaml", "machineapi/crd/*.yaml"},
	controller: "computeaddress",
	flags:      []string{"--controllers=companions", "--companion-credentials-secret=gcp-cloud-credentials"},
	prepare:    func(ctx context.Context, r *run) error { return r.prepareNamespace(ctx) },
	create: func(ctx context.Context, r *run, i int) error {
		return r.cluster.send(ctx, http.MethodPost, r.kind.path(""), fmt.Sprintf(addressJSON, objectName(i)), nil)
	},
	progress: readyProgress,
	inCloud:  (*cloud).countAddresses,
}

const addressJSON = `{"apiVersion":"compute.cnrm.cloud.google.com/v1beta1","kind":"ComputeAddress",
"metadata":{"name":%q},"spec":{"location":"` + region + `"}}`

func readyProgress(raw []byte) ([]milestone, error) {
	type condition struct{ Type, Status string }
	var status struct{ Conditions []condition }
	if err := json.Unmarshal(raw, &status); err != nil || !slices.Contains(status.Conditions, condition{"Ready", "True"}) {
		return nil, err
	}
	return []milestone{provisioned}, nil
}

func (c *cloud) countAddresses(ctx context.Context) (count int, err error) {
	writes, err := c.Writes(ctx, project)
	for _, write := range writes {
		switch write.Method {
		case "addresses.insert":
			count++
		case "addresses.delete":
			count--
		}
	}
	return count, err
}
