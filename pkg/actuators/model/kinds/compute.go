package kinds

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// computeAPI is the API of any kind of Compute Engine resource.
type computeAPI[T any] struct {
	// A kind has one of the two collections, or both.
	regional, global *cloud.Collection[T]
	// header returns pointers to the fields that every resource has.
	header func(*T) (id *uint64, name, description *string)
	// inspect, if set, fills in the rest of a Resource.
	inspect func(*T, *Resource)
}

func (a computeAPI[T]) collection(where records.Location) *cloud.Collection[T] {
	if where.Location == records.Global {
		return cmp.Or(a.global, a.regional)
	}
	return cmp.Or(a.regional, a.global)
}

func resourceKey(where records.Location) cloud.ResourceKey {
	key := cloud.ResourceKey{Project: where.Project, Name: where.Name, Beta: where.Beta}
	if where.Location != records.Global {
		key.Region = where.Location
	}
	return key
}

// wrap takes the mark out of the description, so that comparisons see only the user's text.
func (a computeAPI[T]) wrap(body *T) *Resource {
	id, _, description := a.header(body)
	found := &Resource{ID: *id, body: body}
	*description, found.Mark = records.CutMark(*description)
	if a.inspect != nil {
		a.inspect(body, found)
	}
	return found
}

func (a computeAPI[T]) Describe(where records.Location) string {
	scope := "regions/" + where.Location
	if where.Location == records.Global {
		scope = records.Global
	}
	return "projects/" + where.Project + "/" + scope + "/" + a.collection(where).Segment + "/" + where.Name
}

func (a computeAPI[T]) List(ctx context.Context, c *cloud.Client, where records.Location) (map[string]*Resource, error) {
	items, err := a.collection(where).List(ctx, c, resourceKey(where))
	byName := make(map[string]*Resource, len(items))
	for _, item := range items {
		_, name, _ := a.header(item)
		byName[*name] = a.wrap(item)
	}
	return byName, err
}

func (a computeAPI[T]) Get(ctx context.Context, c *cloud.Client, where records.Location) (*Resource, error) {
	body, err := a.collection(where).Get(ctx, c, resourceKey(where))
	if body == nil {
		return nil, err
	}
	return a.wrap(body), nil
}

func (a computeAPI[T]) InsertedBy(
	ctx context.Context, c *cloud.Client, where records.Location, found *Resource, requestID string,
) (bool, error) {
	ours, err := a.collection(where).InsertedBy(ctx, c, resourceKey(where), found.ID, requestID)
	// A role need not allow listing operations. The mark is then the only proof.
	if cloud.LacksPermission(err, "Operations.list") {
		return false, nil
	}
	return ours, err
}

func (a computeAPI[T]) Delete(ctx context.Context, c *cloud.Client, where records.Location, found *Resource) error {
	return a.collection(where).Delete(ctx, c, resourceKey(where), found.ID)
}

// desire returns the Desired for the body of an insert. next compares that body with Google's.
func (a computeAPI[T]) desire(
	where records.Location, want *T, fields Fields, next func(have *T, history History, removed []string) (*Step, error),
) *Desired {
	hash := hashOf(want)
	// A manifest that was exported from the cloud has a mark in its description.
	_, _, description := a.header(want)
	*description, _ = records.CutMark(*description)
	return &Desired{
		Hash:    hash,
		Fields:  fields,
		Request: func() ([]byte, error) { return json.Marshal(want) },
		Insert: func(ctx context.Context, c *cloud.Client, mark records.Mark, requestID string) (uint64, error) {
			marked := *want
			_, _, description := a.header(&marked)
			*description = mark.AppendTo(*description)
			return a.collection(where).Insert(ctx, c, resourceKey(where), &marked, requestID)
		},
		Next: func(found *Resource, history History, removed []string) (*Step, error) {
			return next(bodyOf[T](found), history, removed)
		},
	}
}

// updateStep returns the step that sends one update to the resource with that id.
func updateStep[Body any](action string, update cloud.Update[Body], where records.Location, id uint64, body *Body) *Step {
	return &Step{Action: action, Send: func(ctx context.Context, c *cloud.Client) error {
		return update.Send(ctx, c, resourceKey(where), id, body)
	}}
}

// fieldProblem returns a problem whose message starts with the path of the field at fault.
func fieldProblem(reason condition.Reason, field, format string, args ...any) error {
	problem := condition.Problemf(reason, format, args...)
	problem.Field, problem.Message = field, field+" "+problem.Message
	return problem
}

// immutable is a value that Google cannot change, as the spec has it and as the cloud has it.
type immutable struct{ path, want, have string }

// immutableLink is an immutable reference. Google's links have a project's id, which cannot be compared with a number.
func immutableLink(field, want, link string) immutable {
	have := names.Path(link)
	if have != "" && isNumber(names.Segment(want, "projects")) && withoutProject(want) == withoutProject(have) {
		want = have
	}
	return immutable{field, want, have}
}

const immutableRemedy = "Nothing was recreated: replace this object with one that matches, or with one of another name."

// checkImmutable compares the fields that the spec sets.
func checkImmutable(fields ...immutable) error {
	for _, f := range fields {
		if f.want != "" && f.want != f.have {
			return fieldProblem(cnrm.ReasonUpdateFailed, f.path,
				"is %q, but the cloud resource has %q, and Google cannot change it. %s", f.want, f.have, immutableRemedy)
		}
	}
	return nil
}
