package isolation

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// A Cgroup is one folder in each of version 1's hierarchies, or one in version 2's.
type Cgroup struct{ hierarchies []hierarchy }

type hierarchy struct {
	// controllers is the mount option, like "cpu,cpuacct" or "name=systemd". It is empty in version 2.
	controllers string
	folder      string
}

func (h hierarchy) name() string {
	return cmp.Or(strings.TrimPrefix(h.controllers, "name="), "unified")
}

// findHierarchies returns where a new cgroup of that name belongs.
func findHierarchies(name string) ([]hierarchy, error) {
	// In version 2, a cgroup that holds processes, as ours does, cannot give controllers to a child.
	if _, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers")); err == nil {
		return []hierarchy{{folder: filepath.Join(cgroupRoot, name)}}, nil
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []hierarchy
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || fields[1] == "" {
			continue
		}
		// Below our own cgroup, its limits still hold.
		each := hierarchy{controllers: fields[1]}
		each.folder = filepath.Join(cgroupRoot, each.name(), fields[2], name)
		found = append(found, each)
	}
	return found, nil
}

func (h hierarchy) create() error {
	if err := os.Mkdir(h.folder, 0o755); err != nil {
		return err
	}
	if !slices.Contains(strings.Split(h.controllers, ","), "cpuset") {
		return nil
	}
	// A new cpuset is empty, and accepts no process.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		if err := copyFile(filepath.Join(filepath.Dir(h.folder), file), filepath.Join(h.folder, file)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, text, 0)
}

// shareControllers lets the children of a version 2 cgroup use all its controllers.
func (h hierarchy) shareControllers() error {
	if h.controllers != "" {
		return nil
	}
	available, err := os.ReadFile(filepath.Join(h.folder, "cgroup.controllers"))
	if err != nil {
		return err
	}
	changes := "+" + strings.Join(strings.Fields(string(available)), " +")
	return os.WriteFile(filepath.Join(h.folder, "cgroup.subtree_control"), []byte(changes), 0)
}

// NewChild makes a cgroup below c, and moves a process into it.
func (c *Cgroup) NewChild(name string, pid int) (*Cgroup, error) {
	child := &Cgroup{}
	for _, parent := range c.hierarchies {
		each := hierarchy{parent.controllers, filepath.Join(parent.folder, name)}
		if err := errors.Join(parent.shareControllers(), each.create()); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(each.folder, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return nil, err
		}
		child.hierarchies = append(child.hierarchies, each)
	}
	return child, nil
}

// SetWeight lets c compete for CPU time as that many processes would. A new cgroup counts as one, however many it holds.
func (c *Cgroup) SetWeight(processes int) error {
	for _, each := range c.hierarchies {
		for file, one := range map[string]int{"cpu.shares": 1024, "cpu.weight": 100} {
			if _, err := os.Stat(filepath.Join(each.folder, file)); err == nil {
				return os.WriteFile(filepath.Join(each.folder, file), []byte(strconv.Itoa(processes*one)), 0)
			}
		}
	}
	return nil
}

// MountOptions returns the option that mounts each of version 1's hierarchies. In version 2 there are none.
func (c *Cgroup) MountOptions() (options []string) {
	for _, each := range c.hierarchies {
		if each.controllers != "" {
			options = append(options, each.controllers)
		}
	}
	return options
}

// removeCgroupsScript removes the cgroups in its arguments, with all below them. It waits up to a minute for their
// processes, which have been killed, to end. A frozen process cannot end until it is thawed.
const removeCgroupsScript = `tries=0
for cgroup; do
	while [ -d "$cgroup" ] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
		find "$@" -name freezer.state -exec sh -c 'for file; do echo THAWED >"$file"; done' sh {} + 2>/dev/null
		[ $((tries += 1)) -lt 300 ] || exit 1
		sleep 0.2
	done
done`

// Remove removes c and all below it. Its processes must have been killed.
func (c *Cgroup) Remove() error {
	command := exec.Command("/bin/sh", "-c", removeCgroupsScript, "remove-cgroups")
	for _, each := range c.hierarchies {
		command.Args = append(command.Args, each.folder)
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("processes still hold the cgroups %v: %w", command.Args[4:], err)
	}
	return nil
}
