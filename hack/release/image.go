package main

import (
	"bytes"
	"encoding/pem"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeImage writes one image for all architectures as an OCI archive.
func (r *release) writeImage(builds []build, scratch string) error {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, built := range builds {
		image, err := r.imageOf(built)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: built.os, Architecture: built.arch}},
		})
	}
	folder, err := layout.Write(scratch, empty.Index)
	if err != nil {
		return err
	}
	tag := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.version})
	if err := folder.AppendIndex(index, tag); err != nil {
		return err
	}
	files, err := readFiles(scratch, "", 0o644, ".")
	if err != nil {
		return err
	}
	packed, err := pack(files)
	if err != nil {
		return err
	}
	return r.write("gce-actuator_"+r.version+"_image.oci.tar", packed)
}

func (r *release) imageOf(built build) (v1.Image, error) {
	// The paths are those that OpenShift's operator runs.
	files, err := readFiles(built.folder, "", 0o755, "machine-controller-manager", "termination-handler")
	if err != nil {
		return nil, err
	}
	packed, err := pack(append(files,
		entry{name: "etc/", mode: 0o755}, entry{name: "etc/ssl/", mode: 0o755}, entry{name: "etc/ssl/certs/", mode: 0o755},
		entry{"etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()}))
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: built.os, Architecture: built.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// OpenShift's termination handler gets no user from the operator, and must read the kubelet's key.
			// Every other pod is given a user that is not root.
			User: "0:0",
			// The second folder is where OpenShift mounts the cluster's trust bundle.
			Env:        []string{"SSL_CERT_DIR=/etc/ssl/certs:/etc/pki/ca-trust/extracted/pem"},
			Entrypoint: []string{"/machine-controller-manager"},
			Labels:     map[string]string{"org.opencontainers.image.version": r.version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// rootCertificates returns Mozilla's roots, and not whatever the building machine happens to trust.
func rootCertificates() []byte {
	var text []byte
	for root := range bundle.Roots() {
		// A PEM file cannot carry a constraint.
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
