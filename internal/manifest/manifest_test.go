package manifest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/internal/manifest"
)

func only(t *testing.T, text string) *manifest.Document {
	t.Helper()
	set := manifest.Parse("f", []byte(text))
	if len(set.Diagnostics) > 0 || len(set.Documents) != 1 {
		t.Fatalf("%d documents, and diagnostics %v", len(set.Documents), set.Diagnostics)
	}
	return set.Documents[0]
}

func names(set *manifest.Set) string {
	var all []string
	for _, doc := range set.Documents {
		all = append(all, doc.Kind+"/"+doc.Name)
	}
	return strings.Join(all, " ")
}

var values = []string{
	`a: [yes, No, "yes", on, OFF, y, n, true, ~, null, "", !!str 1, !!bool yes]`,
	`a: [010, 0x1f, 0o17, 1_000, +1, 1.0, 1.10, 1e3, .5, 08, 18446744073709551615, 1:30]`,
	`a: [2024-01-02, 2024-01-02T03:04:05Z, !!binary aGk=, "\u00e9", 'it''s']`,
	"1: a\ny: b\n1.5: c\nd: |\n  one\n  two\ne: >-\n  one\n  two\n",
	"a: 1\na: 2",
	"a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {<<: [*a, *b], z: 3}\nd: {x: 0, <<: *a}\ne: *b",
	`{a: 1, "b": [x]} # YAML, although it starts like JSON`,
	"{\n\t\"a\": 3.0, \"b\": \"\\u00e9\"\n}",
}

// kubectl converts YAML with sigs.k8s.io/yaml.
func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, text := range values {
		want, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := only(t, text).JSON(""); !bytes.Equal(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestEncodingsKeepValuesAndLines(t *testing.T) {
	for name, encoding := range map[string]encoding.Encoding{
		"UTF-8":          textunicode.UTF8,
		"UTF-8 with BOM": textunicode.UTF8BOM,
		"UTF-16LE":       textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM),
		"UTF-16BE":       textunicode.UTF16(textunicode.BigEndian, textunicode.UseBOM),
	} {
		for _, text := range []string{"# é\r\na:\r\n- B:\r\n    x/y.z: é😀\r\n", "{\r\n\"a\": [\r\n{\"B\": {\r\n\"x/y.z\": \"é\\ud83d\\ude00\"}}]}"} {
			encoded, err := encoding.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			doc := only(t, encoded)
			lines := []int{doc.Line("a"), doc.Line("a[0].b.absent"), doc.Line(`a[0].B["x/y.z"]`)}
			if got := doc.Text("a[0].B[x/y.z]"); got != "é😀" || !slices.Equal(lines, []int{2, 3, 4}) {
				t.Errorf("%s: got %q and lines %v", name, got, lines)
			}
		}
	}
}

func TestContainers(t *testing.T) {
	const a, b = `{"kind": "A", "metadata": {"name": "a"}}`, `{"kind": "B", "metadata": {"name": "b"}}`
	for _, text := range []string{
		"---\n# nothing\n---\n" + a + "\n...\n---\n---\n" + b + "\n---\n",
		a + "\n---\n" + b,
		a + "\n" + b,
		"[" + a + "," + b + "]",
		"kind: List\nitems: [" + a + ", null, {kind: List, items: [" + b + "]}, {kind: List, items: null}]",
		"apiVersion: v1\nkind: list\nitems: [" + a + ", {kind: BList, items: [{metadata: {name: b}}]}]",
	} {
		if set := manifest.Parse("f", []byte(text)); names(set) != "A/a B/b" || len(set.Diagnostics) > 0 {
			t.Errorf("%s\ngave %s and %v", text, names(set), set.Diagnostics)
		}
	}
}

func TestBadFilesAreRefusedClearly(t *testing.T) {
	bomb := "a0: &a0 {k: v}\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d, *a%[3]d]\n", i, i, i-1)
	}
	for _, c := range []struct{ text, want string }{
		{bomb, "aliases expand to more than"},
		{"a: &a [*a]", "f:1: alias"},
		{"a: &a 1\n---\nb: *a", "f:3: alias"},
		{strings.Repeat("#", 64<<20+1), "larger than 64 MiB"},
		{"a: [" + strings.Repeat("1,", 5<<20) + "]", "four million"},
		{strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "nested more than"},
		{"a\x00:\x00", "is not text"},
		{"a:\n\tb: 1", "f:2: is not valid YAML: found character that cannot start any token; indent with spaces"},
		{"```yaml\na: 1\n```", "remove the ```"},
		{"a:\u00a01\nb: 2", "no-break spaces"},
		{"{\n\"a\": 1,\n\"b\": ", "f:3: is not valid JSON: it ends too early"},
		{"a: {{ name }}", "render it first"},
		{"a: .inf", "put it in quotes"},
		{"just words", "f:1: is not a Kubernetes object"},
		{"# only a comment", "f: warning: is empty"},
	} {
		diagnostics := manifest.Parse("f", []byte(c.text)).Diagnostics
		if len(diagnostics) != 1 || !strings.Contains(diagnostics[0].String(), c.want) {
			t.Errorf("%.40q: want %q, got %v", c.text, c.want, diagnostics)
		}
	}
}

func TestFoldersAndMissingFiles(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"b.yaml", "a/c.YML", "d.json", "notes.txt", ".git/e.yaml"} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, fmt.Appendf(nil, `{"metadata": {"name": %q}}`, name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	set := manifest.Read([]string{filepath.Join(folder, "absent"), folder, filepath.Join(folder, "b.yaml"), "-"}, strings.NewReader("kind: In"))
	if names(set) != "/a/c.YML /b.yaml /d.json In/" || set.Diagnostics.Count(manifest.Error) != 1 {
		t.Errorf("got %s and %v", names(set), set.Diagnostics)
	}
}

func TestDecodeReportsEachFaultAndKeepsTheRest(t *testing.T) {
	doc := only(t, `kind: Pod
metadata:
  labels: {a/b: 1, ok: x}
spec:
  Hostname: h
  containers:
  - name: c
    ports: {}
    name: d
status: 7
`)
	var pod corev1.Pod
	var got []string
	for _, p := range doc.Locate(append(doc.Decode(&pod), doc.RepeatedKeys()...)) {
		got = append(got, fmt.Sprint(p.Line, " ", p.Severity, " ", p.Path))
	}
	want := []string{"3 error metadata.labels[a/b]", "5 warning spec.Hostname", "8 error spec.containers[0].ports", "9 warning spec.containers[0].name"}
	if !slices.Equal(got, want) || pod.Labels["ok"] != "x" || pod.Spec.Containers[0].Name != "d" || pod.Spec.Hostname != "" {
		t.Errorf("got %q and %v", got, pod)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range values {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		set := manifest.Parse("f", text)
		for _, doc := range set.Documents {
			if len(doc.JSON("")) == 0 {
				t.Fatal("a document has no JSON")
			}
			set.Diagnostics = append(set.Diagnostics, doc.Locate(append(doc.Decode(&corev1.Service{}), doc.RepeatedKeys()...))...)
		}
		for _, diagnostic := range set.Diagnostics {
			if strings.ContainsFunc(diagnostic.String(), unicode.IsControl) {
				t.Fatalf("%q holds a control character", diagnostic)
			}
		}
	})
}
