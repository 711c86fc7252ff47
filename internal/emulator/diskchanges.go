package emulator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

// rateLimitMessages has the fields of a disk that can change, each with Google's words for changing it too often.
var rateLimitMessages = map[string]string{
	"sizeGb":                "Disk cannot be resized due to being rate limited.",
	"provisionedIops":       "Cannot update provisioned iops due to being rate limited.",
	"provisionedThroughput": "Cannot update provisioned throughput due to being rate limited.",
}

func notLarger(d *disk, size int64) *Error {
	return invalid("sizeGb", size, "New disk size '%d' GiB must be larger than existing size '%d' GiB.", size, d.SizeGb)
}

func (s *Server) resizeDisk(c *call, d *disk, request *compute.DisksResizeRequest) (*operation, *Error) {
	if request.SizeGb <= d.SizeGb {
		return nil, notLarger(d, request.SizeGb)
	}
	wanted := clone(&d.Disk)
	wanted.SizeGb = request.SizeGb
	return s.changeDisk(c, d, wanted)
}

// updateDisk takes only the fields that paths or updateMask name.
func (s *Server) updateDisk(c *call, d *disk, sent *compute.Disk) (*operation, *Error) {
	wanted := clone(&d.Disk)
	names := strings.Join(slices.Concat(c.query["paths"], c.query["updateMask"]), ",")
	for name := range strings.SplitSeq(names, ",") {
		switch name {
		case "":
		case "sizeGb", "size_gb":
			wanted.SizeGb = sent.SizeGb
		case "provisionedIops", "provisioned_iops":
			wanted.ProvisionedIops = sent.ProvisionedIops
		case "provisionedThroughput", "provisioned_throughput":
			wanted.ProvisionedThroughput = sent.ProvisionedThroughput
		default:
			return nil, notImplemented("disks.update of %q", name)
		}
	}
	if wanted.SizeGb < d.SizeGb {
		return nil, notLarger(d, wanted.SizeGb)
	}
	return s.changeDisk(c, d, wanted)
}

func (s *Server) changeDisk(c *call, d *disk, wanted *compute.Disk) (*operation, *Error) {
	if d.changing {
		return nil, invalidUsage("Disk cannot be resized while there is an ongoing mutation.")
	}
	changed := changedFields(&d.Disk, wanted, "sizeGb", "provisionedIops", "provisionedThroughput")
	if err := cmp.Or(checkDiskSize("sizeGb", wanted), checkPerformance(wanted), s.checkChangeLimits(d, changed)); err != nil {
		return nil, err
	}
	d.changing = true
	settle := func() { d.changing = false }
	verb := strings.TrimPrefix(c.Method, "disks.")
	return s.begin(c, work{verb: verb, target: &d.stored, takes: s.config.Latencies.Operation, undo: settle, commit: func() *Error {
		settle()
		if !s.disks.holds(d) {
			return notFound(d.ref)
		}
		d.SizeGb, d.ProvisionedIops, d.ProvisionedThroughput = wanted.SizeGb, wanted.ProvisionedIops, wanted.ProvisionedThroughput
		if d.attached != nil {
			d.attached.DiskSizeGb = d.SizeGb
		}
		if d.changes == nil {
			d.changes = map[string][]time.Time{}
		}
		for _, field := range changed {
			d.changes[field] = append(d.changes[field], s.now)
		}
		return nil
	}}), nil
}

// checkChangeLimits counts each field's changes separately, as Google documents for Hyperdisk Balanced.
func (s *Server) checkChangeLimits(d *disk, fields []string) *Error {
	kind := diskKinds[lastPart(d.Type)]
	for _, field := range fields {
		limit, times := kind.tune, d.changes[field]
		if field == "sizeGb" {
			limit = kind.resize
		} else if limit.times == 0 {
			return badRequest("The provisioned performance of disk type %s cannot be updated.", lastPart(d.Type))
		}
		if n := limit.times; n > 0 && len(times) >= n && s.now.Sub(times[len(times)-n]) < limit.within {
			return invalidUsage(rateLimitMessages[field])
		}
	}
	return nil
}
