package cloud

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	instancesInsert      = declare("instances.insert", writes, "compute.instances.create", "compute.disks.create")
	instancesGet         = declare("instances.get", reads, "compute.instances.get")
	instancesList        = declare("instances.list", reads, "compute.instances.list")
	instancesDelete      = declare("instances.delete", writes, "compute.instances.delete")
	instancesSetLabels   = declare("instances.setLabels", writes, "compute.instances.setLabels")
	instancesSetTags     = declare("instances.setTags", writes, "compute.instances.setTags")
	instancesSetMetadata = declare("instances.setMetadata", writes, "compute.instances.setMetadata")
	instancesUpdate      = declare("instances.update", writes, "compute.instances.update")
)

// Writes address a VM by its numeric id, so they cannot reach another VM that has taken the name since.

func locationOf(vm names.Instance) location { return zonal(vm.Project, vm.Zone) }

func decimal(id uint64) string { return strconv.FormatUint(id, 10) }

// InsertInstance sends an insert. It calls build once the limiter lets the call go, so that a long
// queue holds no request bodies.
func (c *Client) InsertInstance(ctx context.Context, key names.Instance, requestID string, build func() *compute.Instance) (*compute.Operation, error) {
	return call(ctx, c, instancesInsert, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Instances.Insert(key.Project, key.Zone, build()).RequestId(requestID).Context(ctx).Do()
	})
}

// Instance reads a whole VM. It returns nil only if Google says that this very VM does not exist.
func (c *Client) Instance(ctx context.Context, key names.Instance) (*compute.Instance, error) {
	return c.getInstance(ctx, key)
}

func (c *Client) getInstance(ctx context.Context, key names.Instance, fields ...googleapi.Field) (*compute.Instance, error) {
	instance, err := call(ctx, c, instancesGet, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Instance, error) {
		get := conn.compute.Instances.Get(key.Project, key.Zone, key.Name)
		if len(fields) > 0 {
			get.Fields(fields...)
		}
		return get.Context(ctx).Do()
	})
	if isMissing(err, "/instances/"+key.Name) {
		return nil, nil
	}
	return instance, err
}

// isMissing tells a 404 about the resource from one about its project.
func isMissing(err error, pathEnd string) bool {
	return isClass(err, NotFound) && strings.Contains(Classify(err).Message, pathEnd)
}

// DeleteInstance sends a delete.
func (c *Client) DeleteInstance(ctx context.Context, key names.Instance, id uint64, requestID string) (*compute.Operation, error) {
	return call(ctx, c, instancesDelete, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Instances.Delete(key.Project, key.Zone, decimal(id)).RequestId(requestID).Context(ctx).Do()
	})
}

// SetInstanceLabels replaces all of a VM's labels, and waits.
func (c *Client) SetInstanceLabels(ctx context.Context, key names.Instance, id uint64, labels map[string]string, fingerprint string) error {
	request := &compute.InstancesSetLabelsRequest{Labels: labels, LabelFingerprint: fingerprint, ForceSendFields: []string{"Labels"}}
	return c.writeAndWait(ctx, instancesSetLabels, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Instances.SetLabels(key.Project, key.Zone, decimal(id), request).Context(ctx).Do()
	})
}

// SetInstanceTags replaces all of a VM's network tags, and waits.
func (c *Client) SetInstanceTags(ctx context.Context, key names.Instance, id uint64, tags []string, fingerprint string) error {
	request := &compute.Tags{Items: tags, Fingerprint: fingerprint, ForceSendFields: []string{"Items"}}
	return c.writeAndWait(ctx, instancesSetTags, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Instances.SetTags(key.Project, key.Zone, decimal(id), request).Context(ctx).Do()
	})
}

// SetInstanceMetadata replaces all of a VM's metadata, and waits.
func (c *Client) SetInstanceMetadata(ctx context.Context, key names.Instance, id uint64, items []*compute.MetadataItems, fingerprint string) error {
	request := &compute.Metadata{Items: items, Fingerprint: fingerprint, ForceSendFields: []string{"Items"}}
	return c.writeAndWait(ctx, instancesSetMetadata, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Instances.SetMetadata(key.Project, key.Zone, decimal(id), request).Context(ctx).Do()
	})
}

// SetDeletionProtection turns a VM's protection on or off, and waits. It uses instances.update,
// which OpenShift's stock role allows, and forbids that call to restart the VM.
func (c *Client) SetDeletionProtection(ctx context.Context, key names.Instance, id uint64, protect bool) error {
	path := "projects/" + url.PathEscape(key.Project) + "/zones/" + url.PathEscape(key.Zone) + "/instances/" + decimal(id)
	// The update replaces the whole VM, and the generated type would drop its false and unknown fields.
	instance, err := call(ctx, c, instancesGet, locationOf(key), func(ctx context.Context, conn *connection) (fields map[string]json.RawMessage, err error) {
		err = conn.doJSON(ctx, http.MethodGet, conn.computeBase+path, nil, &fields)
		return fields, err
	})
	if err != nil {
		return err
	}
	if len(instance) == 0 {
		return &Error{Class: Transient, Message: "Google's reply describes no VM"}
	}
	instance["deletionProtection"] = json.RawMessage(strconv.FormatBool(protect))
	return c.writeAndWait(ctx, instancesUpdate, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		var op compute.Operation
		err := conn.doJSON(ctx, http.MethodPut, conn.computeBase+path+"?mostDisruptiveAllowedAction=REFRESH", instance, &op)
		return &op, err
	})
}

func (c *Client) writeAndWait(ctx context.Context, method Method, where location, send func(context.Context, *connection) (*compute.Operation, error)) error {
	op, err := call(ctx, c, method, where, send)
	if err != nil {
		return err
	}
	return c.Wait(ctx, op)
}
