package emulator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// controlPrefix starts the paths of the emulator's own functions, which Client calls with a POST.
const controlPrefix = "/emulator/v1/"

// controlRequest holds the arguments of any control function.
type controlRequest struct {
	Project     string    `json:"project,omitempty"`
	Zone        string    `json:"zone,omitempty"`
	Name        string    `json:"name,omitempty"`
	IDs         []int     `json:"ids,omitempty"`
	Permissions []string  `json:"permissions"`
	Start       time.Time `json:"start,omitzero"`
	Fault       Fault     `json:"fault,omitzero"`
	Foreign     Foreign   `json:"foreign,omitzero"`
}

func (s *Server) serveControl(r *http.Request, body []byte) reply {
	// Requiring JSON keeps web pages out: a browser lets them post a form to loopback, but not JSON.
	if r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return badRequest("Control functions take a POST with Content-Type application/json.").reply()
	}
	var request controlRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return badRequest("The request is not valid: %v", err).reply()
	}
	result, err := s.control(strings.TrimPrefix(r.URL.Path, controlPrefix), request)
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.reply()
	} else if err != nil {
		return badRequest("%v", err).reply()
	}
	return jsonReply(http.StatusOK, result)
}

func (s *Server) control(function string, r controlRequest) (result any, err error) {
	switch function {
	case "inject":
		err = s.validateFault(r.Fault)
		if err == nil {
			result = s.Inject(r.Fault)
		}
	case "clear":
		for _, id := range r.IDs {
			if s.Fault(id).ID == 0 {
				return nil, fmt.Errorf("there is no fault %d", id)
			}
		}
		s.Clear(r.IDs...)
	case "faults":
		result = s.Faults()
	case "preempt":
		err = s.Preempt(r.Project, r.Zone, r.Name)
	case "schedule-maintenance":
		err = s.ScheduleMaintenance(r.Project, r.Zone, r.Name, r.Start)
	case "end-maintenance":
		err = s.EndMaintenance(r.Project, r.Zone, r.Name)
	case "seed":
		err = s.Seed(r.Foreign)
	case "expire-operations":
		s.ExpireOperations(r.Project)
	case "set-role":
		s.SetRole(r.Project, r.Permissions)
	case "revoke":
		s.Revoke(r.Name)
	case "restore":
		s.Restore(r.Name)
	case "vms":
		result = s.VMs(r.Project)
	case "calls":
		result = s.Calls(r.Project)
	case "writes":
		result = s.Writes(r.Project)
	case "stats":
		result = s.Stats()
	default:
		err = notImplemented("the control function %q", function)
	}
	return result, err
}
