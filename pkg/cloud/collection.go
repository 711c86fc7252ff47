package cloud

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"google.golang.org/api/compute/v1"
)

// ResourceKey says where a regional or global resource is. An empty Region means global.
type ResourceKey struct {
	Project, Region, Name string
	// Beta selects the beta API, for a resource with a field that v1 lacks.
	Beta bool
}

func (k ResourceKey) location() location { return regional(k.Project, k.Region) }

// Collection reads and writes one kind of Compute Engine resource. Its writes wait for their operation, and address
// the resource by its numeric id, so they cannot reach another that has taken the name since.
type Collection[T any] struct {
	// Name is the start of the methods' names, such as globalAddresses. Segment is the word in a path, such as addresses.
	Name, Segment string

	list, get, insert, delete Method
}

// permissions are what a collection's writes need, beside compute.NAME.create and compute.NAME.delete.
type permissions struct{ insert, delete []string }

func declareCollection[T any](name, segment string, more permissions) *Collection[T] {
	own := func(verb string, others ...string) []string {
		return append([]string{"compute." + name + "." + verb}, others...)
	}
	return &Collection[T]{
		Name: name, Segment: segment,
		list:   declare(name+".list", reads, own("list")...),
		get:    declare(name+".get", reads, own("get")...),
		insert: declare(name+".insert", writes, own("create", more.insert...)...),
		delete: declare(name+".delete", writes, own("delete", more.delete...)...),
	}
}

// List returns all the resources in the key's project and region, or none if a page cannot be read.
func (col *Collection[T]) List(ctx context.Context, c *Client, key ResourceKey) ([]*T, error) {
	key.Beta = false
	return listAll[T](ctx, c, col.list, key, col.Segment, url.Values{})
}

// Get returns nil only if Google says that this very resource does not exist.
func (col *Collection[T]) Get(ctx context.Context, c *Client, key ResourceKey) (*T, error) {
	path := col.Segment + "/" + url.PathEscape(key.Name)
	resource, err := send[T](ctx, c, col.get, key, rawRequest{verb: http.MethodGet, path: path})
	if isMissing(err, "/"+path) {
		return nil, nil
	}
	return resource, err
}

// Insert creates a resource, and returns its numeric id.
func (col *Collection[T]) Insert(ctx context.Context, c *Client, key ResourceKey, resource *T, requestID string) (uint64, error) {
	insert := rawRequest{verb: http.MethodPost, path: col.Segment, query: url.Values{"requestId": {requestID}}, body: resource}
	op, err := send[compute.Operation](ctx, c, col.insert, key, insert)
	if err != nil {
		return 0, err
	}
	return op.TargetId, c.Wait(ctx, op)
}

// Delete deletes the resource with that id. It succeeds if there is none.
func (col *Collection[T]) Delete(ctx context.Context, c *Client, key ResourceKey, id uint64) error {
	path := col.Segment + "/" + decimal(id)
	err := sendAndWait(ctx, c, col.delete, key, rawRequest{verb: http.MethodDelete, path: path})
	if isMissing(err, "/"+path) || isMissing(err, "/"+col.Segment+"/"+key.Name) {
		return nil
	}
	return err
}

// InsertedBy reports whether Google lists an operation that shows that requestID made the resource with that id.
func (col *Collection[T]) InsertedBy(ctx context.Context, c *Client, key ResourceKey, id uint64, requestID string) (bool, error) {
	method := regionOperationsList
	if key.Region == "" {
		method = globalOperationsList
	}
	key.Beta = false
	filter := url.Values{"filter": {"targetLink eq .*/" + col.Segment + "/" + regexp.QuoteMeta(key.Name)}}
	operations, err := listAll[compute.Operation](ctx, c, method.filtered(), key, "operations", filter)
	for _, op := range operations {
		if op.ClientOperationId == requestID && op.TargetId == id && op.Error == nil {
			return true, nil
		}
	}
	return false, err
}

// Update is a method that changes a resource in place, with a request of type Body.
type Update[Body any] struct {
	method          Method
	segment, action string
}

// declareUpdate declares the method NAME.ACTION, which needs the permission compute.NAME.PERMISSION.
func declareUpdate[Body, T any](col *Collection[T], action, permission string) Update[Body] {
	return Update[Body]{declare(col.Name+"."+action, writes, "compute."+col.Name+"."+permission), col.Segment, action}
}

// Send changes the resource with that id.
func (u Update[Body]) Send(ctx context.Context, c *Client, key ResourceKey, id uint64, body *Body) error {
	update := rawRequest{verb: http.MethodPatch, path: u.segment + "/" + decimal(id), body: body}
	if u.action != "patch" {
		update.verb, update.path = http.MethodPost, update.path+"/"+u.action
	}
	return sendAndWait(ctx, c, u.method, key, update)
}

// rawRequest is one HTTP request. Its path is escaped, and relative to the region or to the project's global scope.
type rawRequest struct {
	verb, path string
	query      url.Values
	body       any
}

func (r rawRequest) url(conn *connection, key ResourceKey) string {
	base, scope := conn.computeBase, "global"
	if key.Beta {
		base = strings.TrimSuffix(base, "v1/") + "beta/"
	}
	if key.Region != "" {
		scope = "regions/" + url.PathEscape(key.Region)
	}
	query := strings.TrimPrefix(r.query.Encode()+"&prettyPrint=false", "&")
	return base + "projects/" + url.PathEscape(key.Project) + "/" + scope + "/" + r.path + "?" + query
}

func send[Reply any](ctx context.Context, c *Client, method Method, key ResourceKey, r rawRequest) (*Reply, error) {
	return call(ctx, c, method, key.location(), func(ctx context.Context, conn *connection) (*Reply, error) {
		reply := new(Reply)
		return reply, conn.doJSON(ctx, r.verb, r.url(conn, key), r.body, reply)
	})
}

func sendAndWait(ctx context.Context, c *Client, method Method, key ResourceKey, r rawRequest) error {
	op, err := send[compute.Operation](ctx, c, method, key, r)
	if err != nil {
		return err
	}
	return c.Wait(ctx, op)
}

func listAll[T any](ctx context.Context, c *Client, method Method, key ResourceKey, path string, query url.Values) ([]*T, error) {
	type page struct {
		Items         []*T   `json:"items"`
		NextPageToken string `json:"nextPageToken"`
	}
	read := func(ctx context.Context, conn *connection, pageToken string) (reply page, next string, err error) {
		if pageToken != "" {
			query.Set("pageToken", pageToken)
		}
		err = conn.doJSON(ctx, http.MethodGet, rawRequest{path: path, query: query}.url(conn, key), nil, &reply)
		return reply, reply.NextPageToken, err
	}
	var all []*T
	for reply, err := range pages(ctx, c, method, key.location(), read) {
		if err != nil {
			return nil, err
		}
		all = append(all, reply.Items...)
	}
	return all, nil
}
