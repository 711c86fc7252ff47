package emulator

import (
	"cmp"
	"net/http"

	compute "google.golang.org/api/compute/v1"
)

// This file has the changes that only a stopped VM takes.

func (v *vm) checkStopped(what string) *Error {
	if v.Status != "TERMINATED" {
		return newError(http.StatusBadRequest, "resourceNotReady", "The instance must be stopped before its %s can be changed.", what)
	}
	return nil
}

func (s *Server) setMachineType(c *call, v *vm, request *compute.InstancesSetMachineTypeRequest) (*operation, *Error) {
	resized := &vm{stored: stored{ref: v.ref}, Instance: *clone(&v.Instance)}
	resized.MachineType = request.MachineType
	return s.changeInstance(c, v, func() *Error {
		return cmp.Or(v.checkStopped("machine type"), checkInstance(resized))
	}, func() { v.MachineType = resized.MachineType })
}

func (s *Server) setServiceAccount(c *call, v *vm, request *compute.InstancesSetServiceAccountRequest) (*operation, *Error) {
	var accounts []*compute.ServiceAccount
	if request.Email != "" {
		accounts = append(accounts, &compute.ServiceAccount{Email: request.Email, Scopes: request.Scopes})
	}
	return s.changeInstance(c, v, func() *Error {
		return cmp.Or(v.checkStopped("service account"), checkScopes(accounts))
	}, func() { v.storeAccounts(accounts) })
}
