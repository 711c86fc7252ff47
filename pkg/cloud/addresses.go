package cloud

import (
	"context"

	"google.golang.org/api/compute/v1"
)

var (
	addressesList      = declare("addresses.list", reads, "compute.addresses.list")
	addressesGet       = declare("addresses.get", reads, "compute.addresses.get")
	addressesInsert    = declare("addresses.insert", writes, "compute.addresses.create", "compute.addresses.createInternal", "compute.addresses.setLabels", "compute.subnetworks.use", "compute.networks.use")
	addressesDelete    = declare("addresses.delete", writes, "compute.addresses.delete", "compute.addresses.deleteInternal")
	addressesSetLabels = declare("addresses.setLabels", writes, "compute.addresses.setLabels")

	globalAddressesList      = declare("globalAddresses.list", reads, "compute.globalAddresses.list")
	globalAddressesGet       = declare("globalAddresses.get", reads, "compute.globalAddresses.get")
	globalAddressesInsert    = declare("globalAddresses.insert", writes, "compute.globalAddresses.create", "compute.globalAddresses.createInternal", "compute.globalAddresses.setLabels", "compute.networks.use")
	globalAddressesDelete    = declare("globalAddresses.delete", writes, "compute.globalAddresses.delete", "compute.globalAddresses.deleteInternal")
	globalAddressesSetLabels = declare("globalAddresses.setLabels", writes, "compute.globalAddresses.setLabels")
)

// Addresses lists a region's addresses, or with an empty region, the global ones.
func (c *Client) Addresses(ctx context.Context, project, region string) ([]*compute.Address, error) {
	method := addressesList
	if region == "" {
		method = globalAddressesList
	}
	return listResources(ctx, c, method, regional(project, region), func(ctx context.Context, conn *connection, pageToken string) (page resourcePage[compute.Address], err error) {
		var list *compute.AddressList
		if region == "" {
			list, err = fromPage(conn.compute.GlobalAddresses.List(project), pageToken).Context(ctx).Do()
		} else {
			list, err = fromPage(conn.compute.Addresses.List(project, region), pageToken).Context(ctx).Do()
		}
		if err == nil {
			page.Items, page.NextPageToken = list.Items, list.NextPageToken
		}
		return page, err
	})
}

// Address reads one address.
func (c *Client) Address(ctx context.Context, key ResourceKey) (*compute.Address, error) {
	if key.Region == "" {
		return getResource(ctx, c, globalAddressesGet, key, "addresses", func(ctx context.Context, conn *connection) (*compute.Address, error) {
			return conn.compute.GlobalAddresses.Get(key.Project, key.Name).Context(ctx).Do()
		})
	}
	return getResource(ctx, c, addressesGet, key, "addresses", func(ctx context.Context, conn *connection) (*compute.Address, error) {
		return conn.compute.Addresses.Get(key.Project, key.Region, key.Name).Context(ctx).Do()
	})
}

// InsertAddress reserves an address and returns its id. Google may drop the labels.
func (c *Client) InsertAddress(ctx context.Context, key ResourceKey, address *compute.Address, requestID string) (uint64, error) {
	if key.Region == "" {
		return c.insertResource(ctx, globalAddressesInsert, key, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.GlobalAddresses.Insert(key.Project, address).RequestId(requestID).Context(ctx).Do()
		})
	}
	return c.insertResource(ctx, addressesInsert, key, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Addresses.Insert(key.Project, key.Region, address).RequestId(requestID).Context(ctx).Do()
	})
}

// SetAddressLabels replaces all of an address's labels.
func (c *Client) SetAddressLabels(ctx context.Context, key ResourceKey, labels map[string]string, fingerprint string) error {
	if key.Region == "" {
		request := &compute.GlobalSetLabelsRequest{Labels: labels, LabelFingerprint: fingerprint}
		return c.writeAndWait(ctx, globalAddressesSetLabels, key.location(), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.GlobalAddresses.SetLabels(key.Project, key.Name, request).Context(ctx).Do()
		})
	}
	request := &compute.RegionSetLabelsRequest{Labels: labels, LabelFingerprint: fingerprint}
	return c.writeAndWait(ctx, addressesSetLabels, key.location(), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Addresses.SetLabels(key.Project, key.Region, key.Name, request).Context(ctx).Do()
	})
}

// DeleteAddress releases an address.
func (c *Client) DeleteAddress(ctx context.Context, key ResourceKey) error {
	if key.Region == "" {
		return c.deleteResource(ctx, globalAddressesDelete, key, "addresses", func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.GlobalAddresses.Delete(key.Project, key.Name).Context(ctx).Do()
		})
	}
	return c.deleteResource(ctx, addressesDelete, key, "addresses", func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.Addresses.Delete(key.Project, key.Region, key.Name).Context(ctx).Do()
	})
}
