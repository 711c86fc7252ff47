package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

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

// A kind describes how to make and watch a fleet of one kind of object.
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

// path returns the API path of one object, or of the collection if name is empty.
func (k kind) path(name string) string {
	return strings.TrimSuffix("/apis/"+k.groupVersion+"/namespaces/"+namespace+"/"+k.resource+"/"+name, "/")
}

// prepareNamespace makes the namespace, with credentials whose tokens come through the proxy too.
func (r *run) prepareNamespace(ctx context.Context) error {
	key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", project, "controller")
	userData := strconv.Quote(strings.Repeat("x", r.userData))
	const secrets = "/api/v1/namespaces/" + namespace + "/secrets"
	return r.post(ctx, [][2]string{
		{"/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"cnrm.cloud.google.com/project-id":%q}}}`,
			namespace, project)},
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

// addKind installs, without a schema, a kind that the controller only reads.
func (r *run) addKind(group, version, name string, scope apiextensionsv1.ResourceScope) error {
	plural := strings.ToLower(name) + "s"
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: name, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
	_, err := envtest.InstallCRDs(r.sandbox.Config,
		envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}, MaxTime: time.Minute})
	return err
}
