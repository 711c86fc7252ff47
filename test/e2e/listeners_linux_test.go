package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestSandboxListensOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	p := env.EmptyProject(t)
	command, temporary := gcectl(t, "sandbox", "--cluster-api", "--", "sh", "-c", "echo started && read -r _")
	command.Dir, command.Stderr = harness.Root(), t.Output()
	stdin, err := command.StdinPipe()
	p.Must(err)
	stdout, err := command.StdoutPipe()
	p.Must(err)
	p.Must(command.Start())
	defer command.Wait() //nolint:errcheck // The shell's read fails when its input is closed.
	defer stdin.Close()
	if !bufio.NewScanner(stdout).Scan() {
		t.Fatal("the sandbox did not start")
	}

	// Every process of the sandbox inherits its temporary folder.
	owners := map[string]string{}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if environment, _ := os.ReadFile(process + "/environ"); !strings.Contains(string(environment), "TMPDIR="+temporary) {
			continue
		}
		name, _ := os.ReadFile(process + "/comm")
		files, _ := filepath.Glob(process + "/fd/*")
		for _, file := range files {
			target, _ := os.Readlink(file)
			owners[target] = strings.TrimSpace(string(name))
		}
	}

	// The kernel writes each 32-bit word of an address in hexadecimal, with its last byte first.
	loopback, noPeer := regexp.MustCompile(`^(0100007F|0{24}01000000):`), regexp.MustCompile(`^0+:0000$`)
	listening := map[string]bool{}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			columns := strings.Fields(line)
			if owner := owners["socket:["+columns[9]+"]"]; owner != "" && noPeer.MatchString(columns[2]) {
				listening[owner] = true
				if !loopback.MatchString(columns[1]) {
					t.Errorf("%s listens on %s address %s", owner, table, columns[1])
				}
			}
		}
	}
	requireEqual(t, "programs that listen", listening,
		map[string]bool{"gcectl": true, "etcd": true, "kube-apiserver": true, "cluster-api": true})
}
