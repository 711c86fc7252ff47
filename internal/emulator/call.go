package emulator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Call describes a request, for deciding on faults.
type Call struct {
	Method            string // as in Google's reference: instances.insert, zoneOperations.get, features.patch
	Project           string
	Region, Zone      string
	Name              string // of the resource, also if the request gave its id or has it in the body
	MachineType       string // for calls on a VM
	ProvisioningModel string // for calls on a VM: STANDARD, or SPOT (preemptible too)
	RequestID         string
	Write             bool
}

type call struct {
	Call
	route  *route
	target ref
	query  url.Values
	mask   mask
	body   any
	raw    []byte
	api    string // compute/v1, compute/beta, or for GKE Hub v1 or v1beta

	bearer, user string
	foreign      bool // A test made the call in the name of ForeignUser.
	needs        []need
	fault        *Fault
	failure      *Error // with which the call's operation is to end
}

func (c *call) suffers(effect Effect) bool { return c.fault != nil && c.fault.Effect == effect }
func (c *call) isHub() bool                { return !strings.HasPrefix(c.api, "compute/") }

// flag reads a boolean parameter. Google's Python clients write True and False.
func (c *call) flag(name string, whenUnset bool) bool {
	if value, err := strconv.ParseBool(c.query.Get(name)); err == nil {
		return value
	}
	return whenUnset
}

func (s *Server) serveAPI(r *http.Request, body []byte) reply {
	c, err := parseCall(r, body)
	if err != nil {
		return s.refuse(c, err)
	}
	active := s.admit(c)
	if c.fault == nil && s.config.Decide != nil {
		c.fault = s.config.Decide(c.Call)
	}
	if c.suffers(LoseRequest) {
		return lost
	}
	if !s.travel(r.Context(), c, active) {
		return lost
	}
	if c.suffers(Repeat) {
		s.lockAndExecute(c)
	}
	answer := s.lockAndExecute(c)
	if c.suffers(LoseReply) || c.suffers(HoldReply) && !s.hold(r.Context(), active, nil) {
		return lost
	}
	return answer
}

func parseCall(r *http.Request, body []byte) (*call, *Error) {
	c := &call{query: r.URL.Query(), raw: body, api: "compute/v1"}
	c.bearer, _ = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	verb := cmp.Or(r.Header.Get("X-HTTP-Method-Override"), r.Method)
	if c.resolve(verb, r.URL.EscapedPath()); c.route == nil {
		return c, notImplemented("%s %s", verb, r.URL.Path)
	}
	c.Call = Call{
		Method: c.route.method, Write: c.route.write, RequestID: c.query.Get("requestId"),
		Project: c.target.project, Region: c.target.region(), Zone: c.target.zone(), Name: c.target.name,
	}
	var ok bool
	if c.mask, ok = parseMask(c.query.Get("fields")); !ok {
		return c, invalidSelection(c.query.Get("fields"))
	}
	if c.Write && !c.isHub() {
		if name := c.mask.unknownField(reflect.TypeFor[operation]()); name != "" {
			return c, invalidSelection(name)
		}
	}
	if c.route.newBody == nil {
		return c, nil
	}
	c.body = c.route.newBody()
	if len(body) > 0 {
		if err := json.Unmarshal(body, c.body); err != nil {
			return c, refusal(http.StatusBadRequest, "parseError", "Invalid JSON payload received. %v", err)
		}
	}
	value := reflect.ValueOf(c.body).Elem()
	if hasNullElement(value) {
		return c, refusal(http.StatusBadRequest, "parseError", "Invalid JSON payload received. A list holds null.")
	}
	if name := value.FieldByName("Name"); c.Name == "" && name.IsValid() {
		c.Name = name.String()
	}
	return c, nil
}

func hasNullElement(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return hasNullElement(v.Elem())
	case reflect.Struct:
		for _, f := range wireTypeOf(v.Type()).fields {
			if hasNullElement(v.FieldByIndex(f.index)) {
				return true
			}
		}
	case reflect.Slice:
		for i := 0; v.Type().Elem().Kind() == reflect.Pointer && i < v.Len(); i++ {
			if v.Index(i).IsNil() || hasNullElement(v.Index(i)) {
				return true
			}
		}
	}
	return false
}

func invalidSelection(name string) *Error {
	return refusal(http.StatusBadRequest, "invalidParameter", "Invalid field selection %s", name)
}

// admit counts the call, completes its description, and gives it the first fault that matches.
func (s *Server) admit(c *call) *activeFault {
	defer s.lock()()
	s.counts[countKey{c.Project, c.Method}]++
	if request, ok := c.body.(*instanceRequest); ok && c.target.name == "" {
		c.MachineType, c.ProvisioningModel = lastPart(request.MachineType), provisioningModel(request.Scheduling)
	} else if v, ok := s.instances.get(c.target); ok && c.target.kind == "instances" {
		c.Name, c.MachineType, c.ProvisioningModel = v.Name, lastPart(v.MachineType), provisioningModel(v.Scheduling)
	}
	if nameOf := map[string]func(ref) string{
		"addresses": s.addresses.nameOf, "subnetworks": s.subnetworks.nameOf, "resourcePolicies": s.policies.nameOf,
	}[c.target.kind]; nameOf != nil {
		c.Name = cmp.Or(nameOf(c.target), c.Name)
	}
	c.needs = s.permissionsFor(c)
	active := s.takeFault(c)
	if active != nil {
		c.fault = &active.Fault
	}
	return active
}

// travel waits until the request reaches the cloud. It reports false if the client left first: the
// request, being on its way, then still arrives.
func (s *Server) travel(ctx context.Context, c *call, active *activeFault) bool {
	arrive := func() { s.execute(c) }
	if c.suffers(Hold) && !s.hold(ctx, active, arrive) {
		return false
	}
	delay := s.config.Latencies.Call
	switch {
	case c.Method == "instances.insert":
		delay = cmp.Or(s.config.Latencies.Insert, delay)
	case strings.HasSuffix(c.Method, "Operations.wait"):
		delay += s.remaining(c.target)
	}
	if c.suffers(Delay) {
		delay += c.fault.Delay
	}
	due := time.Now().Add(delay)
	if sleep(ctx, delay) == nil {
		return true
	}
	defer s.lock()()
	s.after(max(0, due.Sub(s.now)), arrive)
	return false
}

func (s *Server) lockAndExecute(c *call) reply {
	defer s.lock()()
	return s.execute(c)
}

func (s *Server) execute(c *call) reply {
	result, err := s.perform(c)
	if err != nil {
		if err.Reason == "rateLimitExceeded" || err.Status == http.StatusTooManyRequests {
			s.throttled++
		}
		return s.refuse(c, err)
	}
	if name := c.mask.unknownField(reflect.TypeOf(result)); name != "" {
		return s.refuse(c, invalidSelection(name))
	}
	body := encode(result, c.mask)
	if c.api == betaAPI {
		body = bytes.ReplaceAll(body, []byte(linkPrefix), []byte("https://www.googleapis.com/compute/beta/"))
	}
	return reply{status: http.StatusOK, body: body}
}

func (s *Server) refuse(c *call, err *Error) reply {
	if c.isHub() {
		return err.hubReply(s.config.Facts.HubErrorsHaveList)
	}
	return err.reply()
}

func (s *Server) perform(c *call) (any, *Error) {
	if c.suffers(Refuse) {
		return nil, c.fault.errorFor(c)
	}
	if c.suffers(FailOperation) {
		c.failure = c.fault.errorFor(c)
	}
	for _, check := range []func(*call) *Error{s.authenticate, s.checkPlace, s.chargeCall, s.authorize} {
		if err := check(c); err != nil {
			return nil, err
		}
	}
	if c.Write && !c.isHub() {
		if earlier, err := s.repeatedRequest(c); earlier != nil || err != nil {
			return earlier, err
		}
		if err := s.checkRunning(c); err != nil {
			return nil, err
		}
	}
	return c.route.serve(s, c)
}

func (s *Server) checkPlace(c *call) *Error {
	if !projectPattern.MatchString(c.Project) {
		return invalid("project", c.Project, "Must be a project id or number.")
	}
	if !s.hasProject(c.Project) {
		return notFound(ref{place: place{project: c.Project}})
	}
	zone, region := c.target.zone(), c.target.region()
	switch {
	case isKnownScope(c.target.place):
		return nil
	case c.target.kind == "":
		return notFound(c.target)
	case zone != "":
		return invalid("zone", zone, "Unknown zone.")
	}
	return invalid("region", region, "Unknown region.")
}

func (s *Server) hasProject(project string) bool {
	exists, known := s.projects[project]
	return exists || !known && !s.config.Strict
}

// springs reports whether a resource that is referred to, but was never made, comes into being.
func (s *Server) springs(r ref) bool {
	return !s.config.Strict && !s.deleted[r] && s.hasProject(r.project) && isKnownScope(r.place) &&
		namePattern.MatchString(strings.TrimPrefix(r.name, "family/"))
}

// referred finds a resource, or makes it if it may spring into being.
func referred[T resource](s *Server, from *store[T], r ref, create func(ref) T) (T, *Error) {
	if !from.has(r) && s.springs(r) {
		return create(r), nil
	}
	return from.find(r)
}
