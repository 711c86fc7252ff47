package emulator

import (
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	compute "google.golang.org/api/compute/v1"
)

const catalogueTimestamp = "1969-12-31T16:00:00.000-08:00"

// zoneLetters gives each region's zones.
var zoneLetters = map[string]string{
	"africa-south1": "abc", "asia-east1": "abc", "asia-east2": "abc", "asia-northeast1": "abc", "asia-northeast2": "abc",
	"asia-northeast3": "abc", "asia-south1": "abc", "asia-south2": "abc", "asia-southeast1": "abc", "asia-southeast2": "abc",
	"asia-southeast3": "abc", "australia-southeast1": "abc", "australia-southeast2": "abc", "europe-central2": "abc",
	"europe-north1": "abc", "europe-north2": "abc", "europe-southwest1": "abc", "europe-west1": "bcd", "europe-west2": "abc",
	"europe-west3": "abc", "europe-west4": "abc", "europe-west6": "abc", "europe-west8": "abc", "europe-west9": "abc",
	"europe-west10": "abc", "europe-west12": "abc", "me-central1": "abc", "me-central2": "abc", "me-west1": "abc",
	"northamerica-northeast1": "abc", "northamerica-northeast2": "abc", "northamerica-south1": "abc", "southamerica-east1": "abc",
	"southamerica-west1": "abc", "us-central1": "abcf", "us-east1": "bcd", "us-east4": "abc", "us-east5": "abc", "us-south1": "abc",
	"us-west1": "abc", "us-west2": "abc", "us-west3": "abc", "us-west4": "abc",
}

// aiZones are listed among their region's zones, like any other.
var aiZones = map[string]string{"us-central1": "us-central1-ai1a", "us-south1": "us-south1-ai1b"}

var (
	regionNames = slices.Sorted(maps.Keys(zoneLetters))
	zoneNames   = slices.Sorted(slices.Values(zonesOf(regionNames...)))
)

func isKnownScope(p place) bool {
	if zone := p.zone(); zone != "" {
		_, known := slices.BinarySearch(zoneNames, zone)
		return known
	}
	return zoneLetters[p.region()] != "" || !strings.HasPrefix(p.scope, "regions/")
}

// shape is the size of a machine type.
type shape struct {
	cpus, memoryMB int64
	gpuType        string
	gpus           int64
	shared         bool
	// localSSDGB is set for the storage-optimised types, which come with that much.
	localSSDGB int64
}

var shapes = sync.OnceValue(func() map[string]shape {
	all := map[string]shape{
		"f1-micro": {cpus: 1, memoryMB: 614, shared: true}, "g1-small": {cpus: 1, memoryMB: 1740, shared: true},
		"e2-micro": {cpus: 2, memoryMB: 1024, shared: true}, "e2-small": {cpus: 2, memoryMB: 2048, shared: true},
		"e2-medium": {cpus: 2, memoryMB: 4096, shared: true},
	}
	sizes := func(prefix string, gbPerCPU float64, counts ...int64) {
		for _, cpus := range counts {
			all[fmt.Sprintf("%s-%d", prefix, cpus)] = shape{cpus: cpus, memoryMB: int64(float64(cpus)*gbPerCPU*1024 + 0.5)}
		}
	}
	general := func(series string, standard, highMem, highCPU float64, counts ...int64) {
		sizes(series+"-standard", standard, counts...)
		sizes(series+"-highmem", highMem, counts...)
		sizes(series+"-highcpu", highCPU, counts...)
	}
	general("n1", 3.75, 6.5, 0.9, 2, 4, 8, 16, 32, 64, 96)
	sizes("n1-standard", 3.75, 1)
	general("e2", 4, 8, 1, 2, 4, 8, 16)
	sizes("e2-standard", 4, 32)
	sizes("e2-highcpu", 1, 32)
	general("n2", 4, 8, 1, 2, 4, 8, 16, 32, 48, 64, 80, 96)
	general("n2d", 4, 8, 1, 2, 4, 8, 16, 32, 48, 64, 80, 96)
	general("n4", 4, 8, 2, 2, 4, 8, 16, 32, 48, 64, 80)
	general("c2d", 4, 8, 2, 2, 4, 8, 16, 32, 56, 112)
	general("c3", 4, 8, 2, 4, 8, 22, 44, 88, 176)
	general("c3d", 4, 8, 2, 4, 8, 16, 30, 60, 90, 180, 360)
	general("c4", 3.75, 7.75, 2, 4, 8, 16, 32, 48, 96, 192)
	general("c4a", 4, 8, 2, 1, 2, 4, 8, 16, 32, 48, 64, 72)
	sizes("c2-standard", 4, 4, 8, 16, 30, 60)
	sizes("t2a-standard", 4, 1, 2, 4, 8, 16, 32, 48)
	sizes("t2d-standard", 4, 1, 2, 4, 8, 16, 32, 48, 60)
	sizes("m3-ultramem", 30.5, 32, 64, 128)
	for cpus, gpus := range map[int64]int64{4: 1, 8: 1, 12: 1, 16: 1, 24: 2, 32: 1, 48: 4, 96: 8} {
		all[fmt.Sprintf("g2-standard-%d", cpus)] = shape{cpus: cpus, memoryMB: cpus * 4096, gpuType: "nvidia-l4", gpus: gpus}
	}
	for _, n := range []int64{1, 2, 4, 8} {
		all[fmt.Sprintf("a2-highgpu-%dg", n)] = shape{cpus: 12 * n, memoryMB: 85 * 1024 * n, gpuType: "nvidia-tesla-a100", gpus: n}
		all[fmt.Sprintf("a2-ultragpu-%dg", n)] = shape{cpus: 12 * n, memoryMB: 170 * 1024 * n, gpuType: "nvidia-a100-80gb", gpus: n}
		all[fmt.Sprintf("a3-highgpu-%dg", n)] = shape{cpus: 26 * n, memoryMB: 234 * 1024 * n, gpuType: "nvidia-h100-80gb", gpus: n}
		all[fmt.Sprintf("g4-standard-%d", 48*n)] = shape{cpus: 48 * n, memoryMB: 180 * 1024 * n, gpuType: "nvidia-rtx-pro-6000", gpus: n}
	}
	for name, size := range map[string]struct{ cpus, ssdGB int64 }{
		"14-standardlssd": {14, 3000}, "88-standardlssd": {88, 18000}, "176-standardlssd": {176, 36000}, "88": {88, 36000},
		"8-highlssd": {8, 3000}, "44-highlssd": {44, 18000}, "88-highlssd": {88, 36000}, "192-highlssd-metal": {192, 72000},
	} {
		all["z3-highmem-"+name] = shape{cpus: size.cpus, memoryMB: size.cpus * 8192, localSSDGB: size.ssdGB}
	}
	all["c3-standard-192-metal"] = shape{cpus: 192, memoryMB: 768 * 1024}
	all["c3-highcpu-192-metal"] = shape{cpus: 192, memoryMB: 512 * 1024}
	all["h4d-standard-192"] = shape{cpus: 192, memoryMB: 720 * 1024}
	all["a2-megagpu-16g"] = shape{cpus: 96, memoryMB: 1360 * 1024, gpuType: "nvidia-tesla-a100", gpus: 16}
	all["a4-highgpu-8g"] = shape{cpus: 224, memoryMB: 3968 * 1024, gpuType: "nvidia-b200", gpus: 8}
	return all
})

var customType = regexp.MustCompile(`^(?:(?:n1|n2|n2d|n4|e2)-)?custom-([1-9]\d{0,2})-([1-9]\d{0,6})(-ext)?$`)

func shapeOf(name string) (shape, bool) {
	custom := customType.FindStringSubmatch(name)
	if custom == nil {
		known, ok := shapes()[name]
		return known, ok
	}
	cpus, _ := strconv.ParseInt(custom[1], 10, 64)
	memory, _ := strconv.ParseInt(custom[2], 10, 64)
	cpusFit := cpus <= 96 && (cpus%2 == 0 || cpus == 1 && seriesOf(name) == "n1")
	memoryFits := memory%256 == 0 && memory >= cpus*512 && (memory <= cpus*8192 || custom[3] != "")
	return shape{cpus: cpus, memoryMB: memory}, cpusFit && memoryFits
}

// offers models two of Google's many gaps. Every other zone has every type.
func offers(zone, machineType string) bool {
	return seriesOf(machineType) != "t2a" || !oneOf(zone, "us-central1-c", "asia-southeast1-a")
}

func seriesOf(machineType string) string {
	series, _, _ := strings.Cut(machineType, "-")
	if series == "custom" {
		return "n1"
	}
	return series
}

func oneOf(value string, values ...string) bool { return slices.Contains(values, value) }

func architectureOf(machineType string) string {
	if oneOf(seriesOf(machineType), "t2a", "c4a") {
		return "ARM64"
	}
	return "X86_64"
}

// maxCards gives, for each accelerator, how many one VM can have.
var maxCards = map[string]int64{
	"nvidia-tesla-t4": 4, "nvidia-tesla-p4": 4, "nvidia-tesla-p100": 4, "nvidia-tesla-v100": 8, "nvidia-tesla-a100": 16,
	"nvidia-a100-80gb": 8, "nvidia-l4": 8, "nvidia-h100-80gb": 8, "nvidia-b200": 8, "nvidia-rtx-pro-6000": 8,
}

func hashOf(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // Writing to a hash never fails.
	return h.Sum64()
}

// ProjectNumber returns the number that the emulator gives a project. A project number is returned unchanged.
func ProjectNumber(project string) uint64 {
	if number, err := strconv.ParseUint(project, 10, 64); err == nil {
		return number
	}
	return 100_000_000_000 + hashOf(project)%900_000_000_000
}

func (s *Server) serveCatalogue() {
	isMachineType := func(r ref) bool {
		_, ok := shapeOf(r.name) // Custom types exist, but are not listed.
		return ok && offers(r.zone(), r.name)
	}
	serveEntries(s, inZone, slices.Sorted(maps.Keys(shapes())), isMachineType, machineTypeAt)
	serveEntries(s, inZone, slices.Sorted(maps.Keys(maxCards)), nil, acceleratorTypeAt)
	serveEntries(s, inZone, diskTypes, nil, diskTypeAt)
	serveEntries(s, inProject, zoneNames, nil, zoneAt)
	serveEntries(s, inProject, regionNames, nil, regionAt)
	s.handle("projects", "projects", read("get", getProject))
}

// serveEntries serves get and list for a read-only kind, whose entries are made on demand.
// If exists is set, it decides which entries there are, and may accept some that are not listed.
func serveEntries[T resource](s *Server, prefix string, names []string, exists func(ref) bool, entryAt func(ref) T) {
	if exists == nil {
		exists = func(r ref) bool { return slices.Contains(names, r.name) }
	}
	kind := plural(kindName(reflect.TypeFor[T]()))
	get := func(c *call) (any, *Error) {
		r := c.target
		if prefix == inProject {
			// The path of a zone or region is parsed as a scope.
			r = place{project: c.Project}.ref(kind, lastPart(r.scope))
		}
		if exists(r) {
			return entryAt(r), nil
		}
		return nil, notFound(r)
	}
	listAll := func(c *call) (any, *Error) {
		var entries store[T]
		for _, name := range names {
			if r := c.target.ref(kind, name); exists(r) {
				entries.add(entryAt(r))
			}
		}
		return list(s, c, &entries)
	}
	s.handle(kind, prefix+kind, read("get", get), read("list", listAll))
}

// identifyEntry is collection.identify for the catalogue, whose ids follow from the names.
func identifyEntry[T resource](entry T, r ref) T {
	id := 1000 + hashOf(r.name)%1_000_000
	*entry.meta() = stored{ref: r, id: id, serial: id}
	setCommonFields(entry, catalogueTimestamp)
	return entry
}

type machineType struct {
	compute.MachineType
	stored
}

func machineTypeAt(r ref) *machineType {
	size, _ := shapeOf(r.name)
	t := identifyEntry(&machineType{MachineType: compute.MachineType{
		Description: fmt.Sprintf("%d vCPUs, %.4g GB RAM", size.cpus, float64(size.memoryMB)/1024),
		GuestCpus:   size.cpus, MemoryMb: size.memoryMB, IsSharedCpu: size.shared, Architecture: architectureOf(r.name),
		MaximumPersistentDisks: 128, MaximumPersistentDisksSizeGb: 263168, ForceSendFields: []string{"IsSharedCpu"},
	}}, r)
	t.Zone = r.zone() // Google gives the zone's name here, not its link.
	if size.gpus > 0 {
		t.Accelerators = []*compute.MachineTypeAccelerators{{GuestAcceleratorType: size.gpuType, GuestAcceleratorCount: size.gpus}}
	}
	return t
}

// Hardware returns the catalogue's entry for the VM's type.
func (v VM) Hardware() *compute.MachineType {
	return &machineTypeAt(zonal(v.Project, v.Zone).ref("machineTypes", v.MachineType)).MachineType
}

type acceleratorType struct {
	compute.AcceleratorType
	stored
}

func acceleratorTypeAt(r ref) *acceleratorType {
	fields := compute.AcceleratorType{Description: r.name, MaximumCardsPerInstance: maxCards[r.name]}
	return identifyEntry(&acceleratorType{AcceleratorType: fields}, r)
}

var (
	persistentDiskTypes = []string{
		"pd-standard", "pd-balanced", "pd-ssd", "pd-extreme",
		"hyperdisk-balanced", "hyperdisk-extreme", "hyperdisk-throughput", "hyperdisk-ml",
	}
	diskTypes = append([]string{"local-ssd"}, persistentDiskTypes...)
)

type diskType struct {
	compute.DiskType
	stored
}

// diskTypeAt gives the sizes that an insert enforces.
func diskTypeAt(r ref) *diskType {
	least, most := minDiskGB, maxDiskGB
	if r.name == "local-ssd" {
		least, most = localSSDGB, localSSDGB
	}
	fields := compute.DiskType{Description: r.name, ValidDiskSize: fmt.Sprintf("%dGB-%dGB", least, most)}
	return identifyEntry(&diskType{DiskType: fields}, r)
}

type zone struct {
	compute.Zone
	stored
}

func zoneAt(r ref) *zone {
	fields := compute.Zone{Description: r.name, Status: "UP", Region: zonal(r.project, r.name).regional().scopeLink()}
	return identifyEntry(&zone{Zone: fields}, r)
}

func zonesOf(regions ...string) (names []string) {
	for _, region := range regions {
		for _, letter := range zoneLetters[region] {
			names = append(names, region+"-"+string(letter))
		}
		if zone := aiZones[region]; zone != "" {
			names = append(names, zone)
		}
	}
	return names
}

type region struct {
	compute.Region
	stored
}

func regionAt(r ref) *region {
	g := identifyEntry(&region{Region: compute.Region{Description: r.name, Status: "UP"}}, r)
	for _, name := range zonesOf(r.name) {
		g.Zones = append(g.Zones, zonal(r.project, name).scopeLink())
	}
	metrics := []string{"CPUS", "PREEMPTIBLE_CPUS", "INSTANCES", "IN_USE_ADDRESSES"}
	for _, gpu := range []string{"K80", "P4", "P100", "V100", "T4", "L4", "A100", "A100_80GB"} {
		metrics = append(metrics, "NVIDIA_"+gpu+"_GPUS", "PREEMPTIBLE_NVIDIA_"+gpu+"_GPUS")
	}
	for _, metric := range metrics {
		// Resource quotas are not tracked. Tests use the QuotaExceeded fault instead.
		g.Quotas = append(g.Quotas, &compute.Quota{Metric: metric, Limit: 1_000_000, ForceSendFields: []string{"Usage"}})
	}
	return g
}

func getProject(c *call) (any, *Error) {
	return &compute.Project{
		Kind: "compute#project", Id: hashOf(c.Project) >> 1, Name: c.Project, SelfLink: c.target.link(), DefaultNetworkTier: "PREMIUM",
		DefaultServiceAccount:  defaultServiceAccount(c.Project),
		CommonInstanceMetadata: &compute.Metadata{Kind: "compute#metadata", Fingerprint: emptyFingerprint},
	}, nil
}

func defaultServiceAccount(project string) string {
	return fmt.Sprintf("%d-compute@developer.gserviceaccount.com", ProjectNumber(project))
}
