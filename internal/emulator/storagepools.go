package emulator

import compute "google.golang.org/api/compute/v1"

type storagePool struct {
	compute.StoragePool
	stored
}

// AddStoragePool adds a pool. Its StoragePoolType, if it is set, is the type of the disks that it takes.
func (s *Server) AddStoragePool(project, zone string, pool *compute.StoragePool) error {
	return s.storagePools.seed(zonal(project, zone).ref("storagePools", pool.Name), &storagePool{StoragePool: *clone(pool)})
}

func (s *Server) newStoragePool(r ref) *storagePool {
	return s.storagePools.identify(&storagePool{}, r)
}

func (s *Server) placeInPool(d *disk, field, link string) *Error {
	if link == "" {
		return nil
	}
	r, err := reference(field, link, d.ref.project, "storagePools")
	if err != nil {
		return err
	}
	if r.place != d.ref.place {
		return invalid(field, link, "The storage pool must be in the same project and zone as the disk.")
	}
	pool, err := s.storagePools.lookUp(r)
	if err != nil {
		return err
	}
	diskType := lastPart(d.Type)
	if !oneOf(diskType, "hyperdisk-balanced", "hyperdisk-throughput") || !oneOf(lastPart(pool.StoragePoolType), "", diskType) {
		return invalid(field, link, "The storage pool does not take disks of type %s.", diskType)
	}
	d.StoragePool = pool.SelfLink
	return nil
}
