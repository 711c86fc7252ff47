package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

const (
	namespace = "bench"
	project   = "bench-project"
	clusterID = "bench"
	region    = "us-central1"
)

var zones = []string{region + "-a", region + "-b", region + "-c"}

func objectName(i int) string { return fmt.Sprintf("bench-%05d", i) }

func zoneOf(i int) string { return zones[i%len(zones)] }

// kind is a sort of object to make a fleet of.
type kind struct {
	groupVersion, resource string
	// crds are patterns in config.FS.
	crds []string
	// controller is its name in the metrics, and flags turn it on.
	controller string
	flags      []string

	prepare func(context.Context, *run) error
	create  func(ctx context.Context, r *run, i int) error
	// progress reads a status. A failed object is an error.
	progress func(status []byte) ([]milestone, error)
	inCloud  func(*cloud, context.Context) (int, error)
}

// path is that of one object, or without a name, of all.
func (k kind) path(name string) string {
	return strings.TrimSuffix("/apis/"+k.groupVersion+"/namespaces/"+namespace+"/"+k.resource+"/"+name, "/")
}

// prepareNamespace makes the namespace, with credentials whose tokens come through the proxy too.
func (r *run) prepareNamespace(ctx context.Context) error {
	key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", project, "controller")
	userData := strconv.Quote(strings.Repeat("x", r.userData))
	const secrets = "/api/v1/namespaces/" + namespace + "/secrets"
	return r.post(ctx, [][2]string{
		{"/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"cnrm.cloud.google.com/project-id":%q}}}`, namespace, project)},
		{secrets, fmt.Sprintf(`{"metadata":{"name":"gcp-cloud-credentials"},"stringData":{"service_account.json":%q}}`, key)},
		{secrets, `{"metadata":{"name":"worker-user-data"},"stringData":{"userData":` + userData + `,"value":` + userData + `}}`},
	})
}

// post creates objects, each given by its collection's path and its JSON.
func (r *run) post(ctx context.Context, objects [][2]string) error {
	for _, object := range objects {
		if err := r.cluster.send(ctx, http.MethodPost, object[0], object[1], nil); err != nil {
			return err
		}
	}
	return nil
}
