package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

const ours = "gce-actuator.dev/"

func TestASetsPolicy(t *testing.T) {
	onSet := func(key, value, severity string) edit {
		e := edit{old: "{}", new: fmt.Sprintf("{%s: %q}", key, value)}
		if severity != "" {
			e.want = "6 " + severity + " metadata.annotations[" + key + "]"
		}
		return e
	}
	onTemplate := func(key string) edit {
		return edit{"team: web", key + ": maxSurge=1", "14 warning spec.template.metadata.annotations[" + key + "]"}
	}
	checkEdits(t, machineSet, map[string]edit{
		"a budget":            onSet(ours+"rollout", "maxSurge=25%,maxUnavailable=0,progressDeadline=30m", ""),
		"written as YAML":     onSet(ours+"rollout", "maxSurge: 2\r\nmaxUnavailable: 1\r\n", ""),
		"paused":              onSet(ours+"rollout-paused", "true", ""),
		"misspelt setting":    onSet(ours+"rollout", "maxSurg=1", "error"),
		"no setting":          onSet(ours+"rollout", "true", "error"),
		"no budget":           onSet(ours+"rollout", "maxSurge=0", "error"),
		"blank":               onSet(ours+"rollout", " ", "warning"),
		"unclear pause":       onSet(ours+"rollout-paused", "no", "warning"),
		"no duration":         onSet(ours+"return-after", "60", "error"),
		"no fallback":         onSet(ours+"return-after", "1h", "warning"),
		"misspelt name":       onSet(ours+"roll-out", "maxSurge=1", "error"),
		"misspelt domain":     onSet("gce-actuator.io/rollout", "maxSurge=1", "error"),
		"another's":           onSet("argoproj.io/rollout", "x", ""),
		"a copied record":     onSet(ours+"record", "{}", "warning"),
		"on the template":     onTemplate(ours + "rollout"),
		"misspelt, template":  onTemplate(ours + "rolout"),
		"a restart is normal": {"team: web", ours + "restarted-at: now", ""},
	})
}

func TestWhatNoNodeCanHaveIsAnError(t *testing.T) {
	forNode := func(line, path string) edit {
		e := edit{old: "    spec:\n", new: "    spec:\n      " + line + "\n"}
		if path != "" {
			e.want = "16 error spec.template.spec." + path
		}
		return e
	}
	checkEdits(t, machineSet, map[string]edit{
		"a role":         forNode(`metadata: {labels: {node-role.kubernetes.io/infra: ""}}`, ""),
		"a value":        forNode("metadata: {labels: {team: Data Science}}", "metadata.labels"),
		"a key":          forNode("metadata: {annotations: {a/b/c: x}}", "metadata.annotations"),
		"a taint":        forNode("taints: [{key: gpu, effect: NoSchedule}]", ""),
		"a taint effect": forNode("taints: [{key: gpu, effect: NoSchedul}]", "taints[0].effect"),
	})
}

func TestAdviceOnAPolicySaysWhereItGoes(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"{}", "{" + ours + "returnAfter: 1h}", "spell it " + ours + "return-after"},
		{"{}", "{" + ours + "rollout: maxSurge=2;maxUnavailable=0}", "put commas between them"},
		{"{}", "{" + ours + `paused: "true"}`, "paused with " + ours + "rollout-paused"},
		{"{}", "{" + ours + `paused: "true", ` + ours + "rollout: maxSurge=1}", "paused with " + ours + "rollout-paused"},
		{"team: web", ours + "rolout: maxSurge=1", "spell it " + ours + "rollout, and put it on the MachineSet itself"},
		{"    spec:\n", "    spec:\n      metadata: {annotations: {" + ours + "rollout: maxSurge=1}}\n", "on the MachineSet itself"},
	} {
		report := lint.Run(manifest.Parse("f", []byte(strings.Replace(machineSet, c.old, c.new, 1))))
		if len(report.Diagnostics) != 1 || !strings.Contains(report.Diagnostics[0].Message, c.want) {
			t.Errorf("%s gave %v, want %q", c.new, report.Diagnostics, c.want)
		}
	}
}

func TestADeploymentsPolicy(t *testing.T) {
	const deployment = `apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: web, annotations: {gce-actuator.dev/return-after: 1h}}
spec:
  clusterName: shop
  template:
    metadata: {annotations: {}}
    spec: {infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachineTemplate, name: web}}
---
`
	const own, fallback = "metadata.annotations[" + ours, ", fallback: [{machineType: e2-medium}]"
	checkEdits(t, deployment+strings.Replace(clusterAPI, "e2-small", "e2-small"+fallback, 1), map[string]edit{
		"no duration":     {"1h", "soon", "3 error " + own + "return-after]"},
		"a number":        {"1h", "60", "3 error " + own + "return-after]"},
		"no fallback":     {fallback, "", "3 warning " + own + "return-after]"},
		"misspelt":        {"return-after", "return_after", "3 error " + own + "return_after]"},
		"a budget":        {"return-after: 1h", "rollout: maxSurge=1", "3 warning " + own + "rollout]"},
		"a pause":         {"return-after: 1h", `rollout-paused: "true"`, "3 warning " + own + "rollout-paused]"},
		"on the template": {"{}", "{" + ours + "return-after: 1h}", "7 warning spec.template." + own + "return-after]"},
	})
}
