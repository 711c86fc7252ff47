package cloud

import (
	"context"

	"google.golang.org/api/compute/v1"
)

// ResourceKey says where an address, a subnetwork or a resource policy is. An empty Region means global.
//
// The methods that write to such a resource wait for the operation. Those that read one return nil
// only if Google says that this very resource does not exist, and deleting such a one succeeds.
type ResourceKey struct{ Project, Region, Name string }

func (k ResourceKey) location() location { return regional(k.Project, k.Region) }

type operationCall = func(context.Context, *connection) (*compute.Operation, error)

// insertResource returns the numeric id of what it made.
func (c *Client) insertResource(ctx context.Context, method Method, key ResourceKey, send operationCall) (uint64, error) {
	op, err := call(ctx, c, method, key.location(), send)
	if err != nil {
		return 0, err
	}
	return op.TargetId, c.Wait(ctx, op)
}

func (c *Client) deleteResource(ctx context.Context, method Method, key ResourceKey, collection string, send operationCall) error {
	err := c.writeAndWait(ctx, method, key.location(), send)
	if isMissing(err, "/"+collection+"/"+key.Name) {
		return nil
	}
	return err
}

func getResource[T any](ctx context.Context, c *Client, method Method, key ResourceKey, collection string,
	get func(context.Context, *connection) (*T, error)) (*T, error) {
	resource, err := call(ctx, c, method, key.location(), get)
	if isMissing(err, "/"+collection+"/"+key.Name) {
		return nil, nil
	}
	return resource, err
}

type resourcePage[T any] struct {
	Items         []*T   `json:"items"`
	NextPageToken string `json:"nextPageToken"`
}

// listResources returns all pages or none.
func listResources[T any](ctx context.Context, c *Client, method Method, where location,
	read func(ctx context.Context, conn *connection, pageToken string) (resourcePage[T], error)) ([]*T, error) {
	var all []*T
	for items, err := range pages(ctx, c, method, where, func(ctx context.Context, conn *connection, pageToken string) ([]*T, string, error) {
		page, err := read(ctx, conn, pageToken)
		return page.Items, page.NextPageToken, err
	}) {
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

func fromPage[L interface{ PageToken(string) L }](list L, pageToken string) L {
	if pageToken == "" {
		return list
	}
	return list.PageToken(pageToken)
}
