package emulator

import "fmt"

// keepSeededKinds prepares the kinds that a VM can refer to, but that the API does not serve.
func (s *Server) keepSeededKinds() {
	s.storagePools = collection[*storagePool]{server: s, autoCreates: always, newDefault: s.newStoragePool}
	s.reservations = collection[*reservation]{server: s, autoCreates: always, newDefault: s.newReservation}
	s.nodeGroups = collection[*nodeGroup]{server: s, newDefault: s.newNodeGroup}
}

// seed stores a zonal resource that a test describes.
func (k *collection[T]) seed(r ref, item T) error {
	defer k.server.lock()()
	switch {
	case !isKnownScope(r.place) || !projectPattern.MatchString(r.project) || !namePattern.MatchString(r.name):
		return fmt.Errorf("%q needs a project, a known zone and a valid name", r)
	case k.has(r):
		return alreadyExists(r)
	}
	k.add(k.identify(item, r))
	return nil
}
