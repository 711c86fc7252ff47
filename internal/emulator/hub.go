package emulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	gkehub "google.golang.org/api/gkehub/v1beta"
)

const (
	configSyncVersion     = "1.22.0"
	oldestConfigSyncMinor = 17
)

type feature struct {
	gkehub.Feature
	stored
	// unreachable holds the locations whose memberships can be neither read nor written.
	unreachable []string
}

type hubOperation struct {
	Name     string `json:"name"`
	Metadata struct {
		Type string `json:"@type"`
		gkehub.OperationMetadata
	} `json:"metadata"`
	Done     bool                    `json:"done"`
	Error    *gkehub.GoogleRpcStatus `json:"error"`
	Response *typedFeature           `json:"response"`
	stored
}

type typedFeature struct {
	Type string `json:"@type"`
	gkehub.Feature
}

func (s *Server) serveFeatures() {
	s.features = collection[*feature]{server: s, store: store[*feature]{byProjectNumber: true, namesOnly: true}, newDefault: s.newFeature}
	s.features.handle("features", inLocation+"features", read("get", s.getFeature), write("patch", s.patchFeature))
	s.hubOperations = collection[*hubOperation]{server: s, store: store[*hubOperation]{byProjectNumber: true, namesOnly: true}}
	s.hubOperations.handle("operations", inLocation+"operations", s.hubOperations.getRoute())
}

// byNumber replaces a project's id by its number.
func byNumber(r ref) ref {
	r.project = strconv.FormatUint(ProjectNumber(r.project), 10)
	return r
}

func (s *Server) hubTimestamp() string { return s.now.UTC().Format(time.RFC3339Nano) }

func (s *Server) newFeature(r ref) *feature {
	return &feature{stored: s.newStored(byNumber(r)), Feature: gkehub.Feature{
		Name: r.String(), CreateTime: s.hubTimestamp(), UpdateTime: s.hubTimestamp(),
		ResourceState:   &gkehub.FeatureResourceState{State: "ACTIVE"},
		MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{}, MembershipStates: map[string]gkehub.MembershipFeatureState{},
	}}
}

func (s *Server) findFeature(r ref) (*feature, *Error) {
	if s.mayAutoCreate(r) && oneOf(r.name, "configmanagement", "servicemesh", "policycontroller") {
		return s.features.ensure(r), nil
	}
	return s.features.find(r)
}

func (s *Server) getFeature(c *call) (any, *Error) {
	f, err := s.findFeature(c.target)
	if err != nil {
		return nil, err
	}
	partial := clone(&f.Feature)
	partial.Unreachable = f.unreachable
	if c.hasFault(PartialList) {
		partial.Unreachable = []string{global}
		for _, key := range slices.Sorted(maps.Keys(f.MembershipSpecs)) {
			if !slices.Contains(partial.Unreachable, locationOfMembership(key)) {
				partial.Unreachable = append(partial.Unreachable, locationOfMembership(key))
			}
		}
	}
	if len(partial.Unreachable) > 0 && !c.flag("returnPartialSuccess", false) {
		return nil, locationsUnreachable()
	}
	for key := range f.MembershipSpecs {
		if slices.Contains(partial.Unreachable, locationOfMembership(key)) {
			delete(partial.MembershipSpecs, key)
			delete(partial.MembershipStates, key)
		}
	}
	return partial, nil
}

func locationOfMembership(key string) string { return membershipPattern.FindStringSubmatch(key)[2] }

func locationsUnreachable() *Error {
	return newError(http.StatusServiceUnavailable, "backendError", "Some locations are unreachable.")
}

// SetUnreachable cuts a project's global feature off from its memberships in those locations, and in no others.
func (s *Server) SetUnreachable(project, featureName string, locations ...string) {
	defer s.lock()()
	s.features.ensure(place{project, "locations/global"}.ref("features", featureName)).unreachable = locations
}

var (
	membershipPattern = regexp.MustCompile(`^projects/([^/]+)/locations/([a-z0-9-]+)/memberships/([a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)$`)
	versionPattern    = regexp.MustCompile(`^1\.(\d+)\.\d+$`)
)

func (s *Server) patchFeature(c *call, request *gkehub.Feature) (*hubOperation, *Error) {
	earlier := s.hubRequests[requestKey{c.Project, c.RequestID}]
	if earlier != nil && (earlier.Error == nil || !s.config.Facts.RerunFailedRequests) {
		return earlier, nil
	}
	f, err := s.findFeature(c.target)
	if err := cmp.Or(checkRequestID(c.RequestID), err); err != nil {
		return nil, err
	}
	switch fields := c.query.Get("updateMask"); {
	case fields == "":
		return nil, badRequest("The update mask is required.")
	case !oneOf(fields, "membershipSpecs", "membership_specs"):
		return nil, notImplemented("the update mask %q", fields)
	case f.busy:
		return nil, newError(http.StatusConflict, "aborted", "The operation was aborted: unable to queue the operation")
	}
	specs := map[string]gkehub.MembershipFeatureSpec{}
	for _, key := range slices.Sorted(maps.Keys(request.MembershipSpecs)) {
		parts, spec := membershipPattern.FindStringSubmatch(key), request.MembershipSpecs[key]
		if parts == nil {
			return nil, badRequest("InvalidValueError for field membership_specs: %q is not the name of a membership", key)
		}
		if slices.Contains(f.unreachable, parts[2]) {
			return nil, locationsUnreachable()
		}
		if err := s.normalizeMembership(c, f, &spec); err != nil {
			return nil, err
		}
		if spec.Policycontroller != nil {
			if err := normalizePolicyController(spec.Policycontroller, c.raw, key); err != nil {
				return nil, err
			}
		}
		specs[fmt.Sprintf("projects/%d/locations/%s/memberships/%s", ProjectNumber(parts[1]), parts[2], parts[3])] = spec
	}
	return s.beginFeatureUpdate(c, f, specs), nil
}

func (s *Server) normalizeMembership(c *call, f *feature, spec *gkehub.MembershipFeatureSpec) *Error {
	refuse := func(field, why string) *Error { return badRequest("InvalidValueError for field %s: %s", field, why) }
	config := spec.Configmanagement
	if config != nil && f.ref.name != "configmanagement" || spec.Mesh != nil && f.ref.name != "servicemesh" ||
		spec.Policycontroller != nil && f.ref.name != "policycontroller" {
		return refuse("membership_specs", "the spec does not match feature "+f.ref.name)
	}
	if config == nil {
		return nil
	}
	sync := cmp.Or(config.ConfigSync, &gkehub.ConfigManagementConfigSync{})
	minor := 0
	if version := versionPattern.FindStringSubmatch(cmp.Or(config.Version, configSyncVersion)); version != nil {
		minor, _ = strconv.Atoi(version[1])
	}
	switch {
	case config.Binauthz != nil && c.api == "v1":
		return badRequest(`Invalid JSON payload received. Unknown name "binauthz": Cannot find field.`)
	case minor < oldestConfigSyncMinor:
		return refuse("version", "unsupported version "+config.Version)
	case config.PolicyController != nil && config.PolicyController.Enabled && !s.config.Facts.AcceptPolicyController:
		return refuse("policy_controller",
			"Policy Controller can no longer be configured through the configmanagement feature; use the policycontroller feature")
	case sync.Git != nil && sync.Oci != nil:
		return refuse("config_sync", "only one of git and oci can be set")
	case (sync.Git != nil || sync.Oci != nil) && !sync.Enabled:
		return refuse("config_sync.enabled", "it must be true when git or oci is set")
	case !oneOf(sync.SourceFormat, "", "hierarchy", "unstructured"):
		return refuse("config_sync.source_format", "it must be hierarchy or unstructured")
	}
	config.Binauthz, config.Version = nil, cmp.Or(config.Version, configSyncVersion)
	return nil
}

func (s *Server) beginFeatureUpdate(c *call, f *feature, specs map[string]gkehub.MembershipFeatureSpec) *hubOperation {
	op := &hubOperation{stored: s.newStored(byNumber(c.target).ref("operations", ""))}
	typePrefix := "type.googleapis.com/google.cloud.gkehub." + c.api
	op.ref.name = fmt.Sprintf("operation-%d-%x", s.now.UnixMilli(), op.id)
	op.Name, op.Metadata.Type = c.target.ref("operations", op.ref.name).String(), typePrefix+".OperationMetadata"
	op.Metadata.OperationMetadata = gkehub.OperationMetadata{
		ApiVersion: c.api, CreateTime: s.hubTimestamp(), Target: f.Name, Verb: "update",
	}
	s.hubOperations.add(op)
	request := requestKey{c.Project, c.RequestID}
	if c.RequestID != "" {
		s.hubRequests[request] = op
	}
	s.logWrite(c, &f.stored, nil)
	f.busy = true
	failure := c.failure
	s.after(s.config.Latencies.Operation, func() {
		f.busy, op.Done, op.Metadata.EndTime = false, true, s.hubTimestamp()
		s.after(operationLifetime, func() {
			s.hubOperations.remove(op)
			delete(s.hubRequests, request)
		})
		if failure != nil {
			code, _ := failure.rpcStatus()
			op.Error = &gkehub.GoogleRpcStatus{Code: code, Message: failure.Message}
			return
		}
		for key, spec := range specs {
			s.storeMembership(f, key, spec)
		}
		f.UpdateTime = s.hubTimestamp()
		op.Response = &typedFeature{typePrefix + ".Feature", *clone(&f.Feature)}
	})
	return op
}

func (s *Server) storeMembership(f *feature, key string, spec gkehub.MembershipFeatureSpec) {
	f.MembershipSpecs[key] = spec
	f.MembershipStates[key] = gkehub.MembershipFeatureState{State: &gkehub.FeatureState{Code: "OK", UpdateTime: s.hubTimestamp()}}
	if isRemoval(spec) {
		delete(f.MembershipStates, key)
		if !s.config.Facts.RemovedMembershipsStayListed {
			delete(f.MembershipSpecs, key)
		}
	}
}

func isRemoval(spec gkehub.MembershipFeatureSpec) bool { return sameJSON(spec, struct{}{}) }

// Memberships returns the entries of a project's global feature, such as configmanagement, leaving out empty ones.
func (s *Server) Memberships(project, featureName string) map[string]gkehub.MembershipFeatureSpec {
	defer s.lock()()
	specs := map[string]gkehub.MembershipFeatureSpec{}
	if f, ok := s.features.get(place{project, "locations/global"}.ref("features", featureName)); ok {
		for key, spec := range f.MembershipSpecs {
			if !isRemoval(spec) {
				specs[key] = *clone(&spec)
			}
		}
	}
	return specs
}
