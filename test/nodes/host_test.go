//go:build nodes

package nodes

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// ours matches the names of the sandbox's folders, processes and cgroups, and of those that a kubelet or runc makes.
// The host's other programs start and end meanwhile, so only these can be compared.
var ours = regexp.MustCompile(`gce-isolated-|kubepods|k8s\.io|/manager-`)

// readHost lists all that real nodes could change on the host.
func readHost(t testing.TB) (facts []string) {
	t.Helper()
	for _, top := range []string{"/proc/sys", "/sys/module/nf_conntrack/parameters"} {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			// What cannot be written is a counter, and so is ns_last_pid.
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o200 != 0 &&
				!slices.Contains([]string{"ns_last_pid", "stat_refresh"}, info.Name()) {
				value, _ := os.ReadFile(path)
				facts = append(facts, "setting "+path+" = "+string(value))
			}
			return nil
		})
	}
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/mountinfo"))(t))) {
		facts = append(facts, "mount "+line)
	}
	for _, each := range must(net.Interfaces())(t) {
		facts = append(facts, "interface "+each.Name)
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && ours.MatchString(path) {
			facts = append(facts, "cgroup "+path)
		}
		return nil
	})
	for _, folder := range must(filepath.Glob(filepath.Join(os.TempDir(), "gce-isolated-*")))(t) {
		facts = append(facts, "folder "+folder)
	}
	own := must(os.Readlink("/proc/self/ns/pid"))(t)
	for _, process := range must(filepath.Glob("/proc/[0-9]*"))(t) {
		namespace, err := os.Readlink(process + "/ns/pid")
		command, _ := os.ReadFile(process + "/cmdline")
		if err == nil && len(command) > 0 && (namespace != own || ours.Match(command)) {
			facts = append(facts, "process "+process+" "+strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return facts
}

func missingFrom(others, facts []string) []string {
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return slices.Contains(others, fact) })
}

// requireSameHost waits a little, because the cleaning up after a kill goes on in the background.
func requireSameHost(t *testing.T, before []string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(time.Second) {
		after := readHost(t)
		gained, lost := missingFrom(before, after), missingFrom(after, before)
		if len(gained)+len(lost) == 0 {
			return
		}
		if time.Since(start) > time.Minute {
			t.Errorf("the host has gained\n%s\nand lost\n%s", strings.Join(gained, "\n"), strings.Join(lost, "\n"))
			return
		}
	}
}
