// Package config embeds the project's manifests, so that gcectl works outside a checkout.
package config

import "embed"

//go:generate go run ../hack/machinecrds machineapi/crd

// FS holds every folder of config/.
//
//go:embed */*
var FS embed.FS
