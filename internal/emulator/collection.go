package emulator

import (
	"reflect"
	"strconv"
	"strings"
)

// A collection holds the resources of one kind, and implements the methods that all kinds share.
// The file of each kind sets the hooks that it needs, and lists its routes.
type collection[T resource] struct {
	store[T]
	server *Server

	// newDefault makes the resource that Server.Add stores. If autoCreates agrees, so does a call that refers to it.
	newDefault  func(ref) T
	autoCreates func(ref) bool
	// uses returns the links of the resources that cannot be deleted while this one exists.
	uses func(T) []string
	// describe adds to a call what only this kind knows, such as further permissions that the call needs.
	describe func(*call)
	// ready runs when an insert succeeds.
	ready func(T)
	// checkDelete returns the error for a resource that cannot be deleted now.
	checkDelete func(T) *Error
	// release frees what a resource holds, after it is deleted or its insert fails.
	release func(T)
}

func always(ref) bool { return true }

// handle is Server.handle for routes whose target is in this collection.
func (k *collection[T]) handle(service, path string, routes ...route) {
	for _, r := range routes {
		r.nameOf, r.describe = k.nameOf, k.describe
		k.server.handle(service, path, r)
	}
}

// identify gives a new resource its id, and fills in the fields that all kinds share.
func (k *collection[T]) identify(item T, r ref) T {
	*item.meta() = k.server.newStored(r)
	setCommonFields(item, k.server.timestamp())
	return item
}

func setCommonFields[T resource](item T, created string) {
	m, fields := item.meta(), reflect.ValueOf(item).Elem()
	set := func(name string, value any) {
		if field := wireTypeOf(fields.Type()).byName[name]; field != nil {
			fields.FieldByIndex(field.index).Set(reflect.ValueOf(value))
		}
	}
	set("kind", "compute#"+kindName(reflect.TypeFor[T]()))
	set("id", m.id)
	set("name", m.ref.name)
	set("selfLink", m.ref.link())
	set("selfLinkWithId", m.ref.ref(m.ref.kind, strconv.FormatUint(m.id, 10)).link())
	set("creationTimestamp", created)
	if m.ref.zone() != "" {
		set("zone", m.ref.scopeLink())
	} else if m.ref.region() != "" {
		set("region", m.ref.scopeLink())
	}
}

// kindName returns Google's name for a resource type, like resourcePolicy. It comes from the embedded type.
func kindName(resourceType reflect.Type) string {
	name := elementOf(resourceType).Field(0).Name
	return strings.ToLower(name[:1]) + name[1:]
}

// ensure returns the resource, and creates it with default values if it is missing.
func (k *collection[T]) ensure(r ref) T {
	item, found := k.get(r)
	if !found {
		item = k.newDefault(r)
		k.add(item)
	}
	return item
}

// discard removes a resource at once, even if it is in use.
func (k *collection[T]) discard(item T) {
	if !k.holds(item) {
		return
	}
	k.remove(item)
	if k.release != nil {
		k.release(item)
	}
}

// setExists implements Server.Add and Server.Remove. It reports false if the kind has no default values.
func (k *collection[T]) setExists(r ref, exists bool) bool {
	switch item, found := k.get(r); {
	case exists && k.newDefault == nil:
		return false
	case exists:
		k.ensure(r)
	case found:
		k.discard(item)
	}
	return true
}

// lookUp finds a resource that a call refers to. It creates a missing one if the kind allows that.
func (k *collection[T]) lookUp(r ref) (item T, err *Error) {
	if k.autoCreates != nil && k.server.mayAutoCreate(r) && k.autoCreates(r) {
		return k.ensure(r), nil
	}
	if existing, found := k.get(r); found && !existing.meta().visibleAt.After(k.server.now) {
		return existing, nil
	}
	return item, notFound(r)
}

func (k *collection[T]) getRoute() route {
	return read("get", func(c *call) (any, *Error) { return k.lookUp(c.target) })
}

func (k *collection[T]) listRoute() route {
	return read("list", func(c *call) (any, *Error) { return list(k.server, c, &k.store) })
}

func (k *collection[T]) aggregatedListRoute() route {
	return read("aggregatedList", func(c *call) (any, *Error) { return aggregatedList(k.server, c, &k.store) })
}

// newRef checks the name that an insert asks for, and returns where the resource will be.
func (k *collection[T]) newRef(c *call) (ref, *Error) {
	r := c.target.ref(c.target.kind, c.Name)
	if k.has(r) && namePattern.MatchString(r.name) {
		return r, alreadyExists(r)
	}
	return r, checkName("resource.name", r.name)
}

// insertRoute serves inserts. The build function checks the request and makes the resource.
// The resource is visible, and busy, until its operation ends. It is removed if the operation fails.
func insertRoute[T resource, B any](k *collection[T], build func(*call, ref, *B) (T, *Error)) route {
	return write("insert", func(c *call, request *B) (*operation, *Error) {
		r, err := k.newRef(c)
		if err != nil {
			return nil, err
		}
		item, err := build(c, r, request)
		if err != nil {
			return nil, err
		}
		k.add(item)
		item.meta().busy = true
		commit := func() *Error {
			item.meta().busy = false
			if k.ready != nil {
				k.ready(item)
			}
			return nil
		}
		undo := func() { k.discard(item) }
		takes := k.server.config.Latencies.Operation
		return k.server.begin(c, work{verb: "insert", target: item.meta(), takes: takes, commit: commit, undo: undo}), nil
	})
}

// deleteRoute serves deletes. The resource stays until its operation ends, and is checked again then.
func (k *collection[T]) deleteRoute() route {
	s := k.server
	return write("delete", func(c *call, _ *noBody) (*operation, *Error) {
		item, err := k.find(c.target)
		if err != nil {
			return nil, err
		}
		check := func() *Error {
			if !k.holds(item) {
				return notFound(item.meta().ref)
			}
			if k.checkDelete != nil {
				return k.checkDelete(item)
			}
			return nil
		}
		if err := check(); err != nil && !s.config.Facts.InUseErrorsInOperation {
			return nil, err
		}
		return s.begin(c, work{verb: "delete", target: item.meta(), takes: s.config.Latencies.Operation, commit: func() *Error {
			err := check()
			if err == nil {
				k.discard(item)
				s.deleted[item.meta().ref] = true
			}
			return err
		}}), nil
	})
}

// methodRoute serves a write to one existing resource, such as setLabels or patch.
func methodRoute[T resource, B, R any](k *collection[T], method string, serve func(*call, T, *B) (R, *Error)) route {
	return write(method, func(c *call, request *B) (result R, err *Error) {
		item, err := k.lookUp(c.target)
		if err != nil {
			return result, err
		}
		return serve(c, item, request)
	})
}

// copies returns a project's resources as copies of Google's type W, which T embeds.
func copies[W any, T resource](k *collection[T], project string) []*W {
	defer k.server.lock()()
	var all []*W
	for _, item := range k.all(project) {
		all = append(all, clone(wireFields[W](item)))
	}
	return all
}
