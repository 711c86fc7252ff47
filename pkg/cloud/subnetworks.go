package cloud

import (
	"context"

	"google.golang.org/api/compute/v1"
)

var (
	subnetworksList             = declare("subnetworks.list", reads, "compute.subnetworks.list")
	subnetworksGet              = declare("subnetworks.get", reads, "compute.subnetworks.get")
	subnetworksInsert           = declare("subnetworks.insert", writes, "compute.subnetworks.create", "compute.networks.updatePolicy")
	subnetworksDelete           = declare("subnetworks.delete", writes, "compute.subnetworks.delete")
	subnetworksPatch            = declare("subnetworks.patch", writes, "compute.subnetworks.update")
	subnetworksExpand           = declare("subnetworks.expandIpCidrRange", writes, "compute.subnetworks.expandIpCidrRange")
	subnetworksSetPrivateAccess = declare("subnetworks.setPrivateIpGoogleAccess", writes, "compute.subnetworks.setPrivateIpGoogleAccess")
)

// Subnetworks lists a region's subnetworks.
func (c *Client) Subnetworks(ctx context.Context, project, region string) ([]*compute.Subnetwork, error) {
	return listResources(ctx, c, subnetworksList, regional(project, region), func(ctx context.Context, conn *connection, pageToken string) (page resourcePage[compute.Subnetwork], err error) {
		list, err := fromPage(conn.compute.Subnetworks.List(project, region), pageToken).Context(ctx).Do()
		if err == nil {
			page.Items, page.NextPageToken = list.Items, list.NextPageToken
		}
		return page, err
	})
}

// Subnetwork reads one subnetwork.
func (c *Client) Subnetwork(ctx context.Context, key ResourceKey) (*compute.Subnetwork, error) {
	return getResource(ctx, c, subnetworksGet, key, "subnetworks", func(ctx context.Context, conn *connection) (*compute.Subnetwork, error) {
		return conn.compute.Subnetworks.Get(key.Project, key.Region, key.Name).Context(ctx).Do()
	})
}

// InsertSubnetwork makes a subnetwork and returns its id.
func (c *Client) InsertSubnetwork(ctx context.Context, key ResourceKey, subnetwork *compute.Subnetwork, requestID string) (uint64, error) {
	return c.insertResource(ctx, subnetworksInsert, key, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Subnetworks.Insert(key.Project, key.Region, subnetwork).RequestId(requestID).Context(ctx).Do()
	})
}

// PatchSubnetwork changes a subnetwork. Google takes one field at a time, beside the fingerprint.
func (c *Client) PatchSubnetwork(ctx context.Context, key ResourceKey, patch *compute.Subnetwork) error {
	return c.writeAndWait(ctx, subnetworksPatch, key.location(), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Subnetworks.Patch(key.Project, key.Region, key.Name, patch).Context(ctx).Do()
	})
}

// ExpandSubnetwork grows a subnetwork's primary range.
func (c *Client) ExpandSubnetwork(ctx context.Context, key ResourceKey, cidr string) error {
	request := &compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: cidr}
	return c.writeAndWait(ctx, subnetworksExpand, key.location(), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Subnetworks.ExpandIpCidrRange(key.Project, key.Region, key.Name, request).Context(ctx).Do()
	})
}

// SetPrivateGoogleAccess turns a subnetwork's Private Google Access on or off.
func (c *Client) SetPrivateGoogleAccess(ctx context.Context, key ResourceKey, on bool) error {
	request := &compute.SubnetworksSetPrivateIpGoogleAccessRequest{PrivateIpGoogleAccess: on, ForceSendFields: []string{"PrivateIpGoogleAccess"}}
	return c.writeAndWait(ctx, subnetworksSetPrivateAccess, key.location(), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Subnetworks.SetPrivateIpGoogleAccess(key.Project, key.Region, key.Name, request).Context(ctx).Do()
	})
}

// DeleteSubnetwork deletes a subnetwork.
func (c *Client) DeleteSubnetwork(ctx context.Context, key ResourceKey) error {
	return c.deleteResource(ctx, subnetworksDelete, key, "subnetworks", func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Subnetworks.Delete(key.Project, key.Region, key.Name).Context(ctx).Do()
	})
}
