package emulator

import (
	"cmp"
	"slices"
)

// resolve finds the resource that a field refers to, and turns the field into its full link. It never creates one.
func (k *collection[T]) resolve(field string, link *string, project, kind string) (item T, err *Error) {
	if *link == "" {
		return item, required(field)
	}
	r, err := reference(field, *link, project, kind)
	if err != nil {
		return item, err
	}
	item, err = k.find(r)
	if err != nil {
		return item, err
	}
	if item.meta().busy {
		return item, notReady(r)
	}
	*link = r.link()
	return item, nil
}

// resolveIn is resolve for a resource that must be in the same project and scope as the one that refers to it.
func (k *collection[T]) resolveIn(field string, link *string, where place, kind string) (T, *Error) {
	item, err := k.resolve(field, link, where.project, kind)
	if err == nil && item.meta().ref.place != where {
		err = invalid(field, *link, "The resource must be in %s.", ref{place: where})
	}
	return item, err
}

// at returns the resource that a stored link names, or nil if it has been removed.
func (k *collection[T]) at(link string) T {
	r, _ := parseRef(link, "")
	item, _ := k.get(r)
	return item
}

// holderOf returns the link of a resource of this kind that refers to the given one, or "".
func (k *collection[T]) holderOf(link string) string {
	for _, item := range k.all("") {
		if slices.Contains(k.uses(item), link) {
			return item.meta().ref.link()
		}
	}
	return ""
}

// checkUnreferenced returns the error for deleting what a network or a load balancer still refers to.
func (s *Server) checkUnreferenced(what string, r ref) *Error {
	for _, holderOf := range []func(string) string{
		s.forwardingRules.holderOf, s.tcpProxies.holderOf, s.backendServices.holderOf, s.instanceGroups.holderOf,
		s.firewalls.holderOf, s.routers.holderOf, s.networkRoutes.holderOf,
	} {
		if holder := holderOf(r.link()); holder != "" {
			return inUse(what, r, holder)
		}
	}
	return nil
}

// checkDeletable refuses to delete a resource that is being inserted or changed, or that another refers to.
func (s *Server) checkDeletable(what string, m *stored) *Error {
	return cmp.Or(m.checkSettled(), s.checkUnreferenced(what, m.ref))
}
