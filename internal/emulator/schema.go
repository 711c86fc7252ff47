package emulator

import (
	"cmp"
	"reflect"
	"strings"
)

// A schema holds the rules of a kind that passes the same checks whether it is inserted, patched or replaced.
// T embeds Google's type W.
type schema[T resource, W any] struct {
	*collection[T]
	// normalize checks the wanted resource, completes its links and fills in its defaults. It changes nothing else.
	// For an insert, old is nil.
	normalize func(r ref, wanted *W, old T) *Error
	// immutable lists the fields, other than the name, that no change can touch.
	immutable []string
	// checkFingerprint, if set, judges the request of a patch or an update.
	checkFingerprint func(sent *W, old T) *Error
	// acquire, if set, takes what a new resource holds. The collection's release gives it back.
	acquire func(T) *Error
}

// wireFields returns the part of a resource that is Google's type.
func wireFields[W any, T resource](item T) *W {
	return reflect.ValueOf(item).Elem().Field(0).Addr().Interface().(*W)
}

func (d schema[T, W]) insertRoute() route {
	return insertRoute(d.collection, func(c *call, r ref, _ *W) (item T, err *Error) {
		wanted := decodeObject[W](parseObject(c.raw))
		if err := d.normalize(r, wanted, item); err != nil {
			return item, err
		}
		item = d.create(r, wanted)
		if d.acquire != nil {
			err = d.acquire(item)
		}
		return item, err
	})
}

func (d schema[T, W]) create(r ref, fields *W) T {
	item := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	*item.meta() = d.server.newStored(r)
	d.replace(item, fields, d.server.timestamp())
	return item
}

// replace stores new fields, except for those that the server decides.
func (d schema[T, W]) replace(item T, fields *W, created string) {
	*wireFields[W](item) = *fields
	value := reflect.ValueOf(item).Elem()
	for _, name := range []string{"Region", "Params"} {
		if field := value.FieldByName(name); field.IsValid() {
			field.SetZero()
		}
	}
	setCommonFields(item, created)
	if field := value.FieldByName("Fingerprint"); field.IsValid() {
		field.SetString(d.server.newFingerprint())
	}
}

// changeRoute serves patch, which merges the request into the resource, or update, which replaces the resource.
func (d schema[T, W]) changeRoute(method string) route {
	return methodRoute(d.collection, method, func(c *call, item T, sent *W) (*operation, *Error) {
		if d.checkFingerprint != nil {
			if err := d.checkFingerprint(sent, item); err != nil {
				return nil, err
			}
		}
		fields := parseObject(c.raw)
		if name, _ := fields["name"].(string); name != "" && name != item.meta().ref.name {
			return nil, invalid("resource.name", name, "The name of a resource cannot be changed.")
		}
		return d.change(c, item, d.immutable, func(current *W) *W {
			if method == "patch" {
				return decodeObject[W](mergePatch(parseObject(encode(current, nil)), fields))
			}
			return decodeObject[W](fields)
		})
	})
}

// set serves a method that sets some fields, such as setTarget.
func (d schema[T, W]) set(c *call, item T, edit func(*W)) (*operation, *Error) {
	return d.change(c, item, nil, func(current *W) *W {
		edit(current)
		return current
	})
}

// change accepts a change, and refuses others until it ends. It is checked again then, since what it refers to may have gone.
func (d schema[T, W]) change(c *call, item T, immutable []string, edit func(current *W) *W) (*operation, *Error) {
	m, current := item.meta(), wireFields[W](item)
	prepare := func() (*W, *Error) {
		wanted := edit(clone(current))
		if err := d.normalize(m.ref, wanted, item); err != nil {
			return nil, err
		}
		if changed := changedFields(current, wanted, immutable...); len(changed) > 0 {
			return nil, invalid("resource."+changed[0], "", "The field cannot be changed.")
		}
		return wanted, nil
	}
	_, err := prepare()
	if err := cmp.Or(m.checkSettled(), err); err != nil {
		return nil, err
	}
	m.changing = true
	settle := func() { m.changing = false }
	_, verb, _ := strings.Cut(c.Method, ".")
	return d.server.begin(c, work{verb: verb, target: m, takes: d.server.config.Latencies.Operation, undo: settle, commit: func() *Error {
		settle()
		if !d.holds(item) {
			return notFound(m.ref)
		}
		wanted, err := prepare()
		if err == nil {
			d.replace(item, wanted, reflect.ValueOf(current).Elem().FieldByName("CreationTimestamp").String())
			d.indexLabels(item)
		}
		return err
	}}), nil
}

// checkSettled returns an error for a resource that is being inserted or changed.
func (s *stored) checkSettled() *Error {
	if s.busy || s.changing {
		return notReady(s.ref)
	}
	return nil
}
