// Package manual runs the commands in the README and the guides, and follows their links.
package manual

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/cli"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// pages returns each page's text by its path from the repository's root.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(harness.Root(), pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all[strings.TrimPrefix(path, harness.Root()+"/")] = string(text)
		}
	}
	if len(all) < 10 {
		t.Fatalf("only %d pages were found", len(all))
	}
	return all
}

// requireFound keeps a test from passing because its pattern has stopped matching. The docs have well over five of each thing.
func requireFound(t *testing.T, what string, count int) {
	t.Helper()
	if count < 5 {
		t.Errorf("only %d %s were found in the docs", count, what)
	}
}

func fenced(language, page string) (text string) {
	for _, block := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(page, -1) {
		text += block[1]
	}
	return text
}

// makeCommand finds the make commands, which are not run because they take minutes or would run this test again.
// The demos and the release have tests of their own.
var makeCommand = regexp.MustCompile(`(?m)^ *(?:\$ )?(?:[A-Z_]+=\S+ )*make ([a-z-]+).*$`)

// tidyUp runs after each page, so that what one page leaves behind cannot affect the next.
const tidyUp = `
gcectl fault clear
kubectl delete machinesets.machine.openshift.io,machines.machine.openshift.io --all --cascade=foreground --timeout=2m
kubectl delete gcp --all --timeout=2m
`

func TestShellBlocksRunInTheSandbox(t *testing.T) {
	harness.SkipIfShort(t)
	scripts := map[string]string{}
	all := pages(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		script := strings.TrimSpace(makeCommand.ReplaceAllString(fenced("sh", all[name]), ""))
		switch {
		case script == "":
		case name == "docs/cluster-api.md":
			scripts["--cluster-api"] = script
		default:
			scripts["--cluster-api=false"] += "echo '=== " + name + "'\n(\n" + script + "\n)" + tidyUp
		}
	}
	if len(scripts) != 2 {
		t.Fatalf("found scripts only for %d sandboxes", len(scripts))
	}
	for mode, script := range scripts {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			// A page may wait in a loop.
			ctx, cancel := context.WithTimeout(t.Context(), 4*harness.Timeout)
			defer cancel()
			command := exec.CommandContext(ctx, harness.Binary(t, "gcectl"), "sandbox", mode, "--",
				"bash", "-exo", "pipefail", "-c", script)
			command.Dir = harness.Root()
			command.WaitDelay = time.Second
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestMakeTargetsExist(t *testing.T) {
	targets := map[string]string{}
	for name, page := range pages(t) {
		inBlocks := makeCommand.FindAllStringSubmatch(fenced("(?:sh|console)", page), -1)
		inText := regexp.MustCompile("`make ([a-z-]+)").FindAllStringSubmatch(page, -1)
		for _, match := range slices.Concat(inBlocks, inText) {
			targets[match[1]] = name
		}
	}
	requireFound(t, "make targets", len(targets))
	help, err := exec.Command("make", "-C", harness.Root(), "help").Output()
	if err != nil {
		t.Fatal(err)
	}
	for target, page := range targets {
		if !strings.Contains(string(help), "  "+target+" ") {
			t.Errorf("%s names the target %s, which `make help` does not list", page, target)
		}
	}
}

// Console blocks need a real cluster or cloud, so only their spelling can be checked.
func TestConsoleBlocksUseRealCommandsAndFlags(t *testing.T) {
	gcectlCommand := regexp.MustCompile(`(?m)^ *\$ (?:bin/)?gcectl ([^|>&#\\\n]*)`)
	checked := 0
	for name, page := range pages(t) {
		for _, match := range gcectlCommand.FindAllStringSubmatch(fenced("console", page), -1) {
			checked++
			command, args, err := cli.NewCommand().Find(strings.Fields(match[1]))
			if err == nil {
				err = command.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: gcectl %s: %v", name, match[1], err)
			}
		}
	}
	requireFound(t, "gcectl commands in console blocks", checked)
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	checked := 0
	for name, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			checked++
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			if _, err := os.Stat(filepath.Join(harness.Root(), target)); err != nil || link[2] != "" && !anchors(all[target])[link[2]] {
				t.Errorf("%s links to %s#%s, which is not there", name, target, link[2])
			}
		}
	}
	requireFound(t, "links", checked)
}

func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)$|<a id="(.*?)"`).FindAllStringSubmatch(page, -1) {
		heading := regexp.MustCompile(`[^-\w ]`).ReplaceAllString(strings.ToLower(match[1]), "")
		found[strings.ReplaceAll(heading, " ", "-")+match[2]] = true
	}
	return found
}
