package gcpprovider

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Parse decodes the JSON of a provider spec and validates it, reporting every
// fault at once. The Spec is nil only if some value has the wrong type.
//
// A null is the same as an absent field or list entry. A number or boolean is
// taken as text where text belongs. Field names and enumerated values match in
// any letter case. No default is written into the Spec.
func Parse(raw []byte) (*Spec, Findings) {
	var tree any
	reader := json.NewDecoder(bytes.NewReader(raw))
	reader.UseNumber()
	if len(bytes.TrimSpace(raw)) > 0 && (!json.Valid(raw) || reader.Decode(&tree) != nil) {
		return nil, Findings{{Message: "the provider spec is not valid JSON"}}
	}
	if tree == nil {
		return nil, Findings{{Message: "the provider spec is missing: set spec.providerSpec.value"}}
	}
	if _, ok := tree.(map[string]any); !ok {
		return nil, Findings{{Message: "the provider spec must be a map, not " + describe(tree)}}
	}

	spec := &Spec{}
	d := decoder{writtenAt: map[string]string{}, broken: map[string]bool{}}
	d.value("", tree, reflect.ValueOf(spec).Elem())
	if spec.ProvisioningModel != nil && *spec.ProvisioningModel == "" {
		spec.ProvisioningModel = nil
	}
	for _, f := range Validate(spec) {
		if f.Path = d.asWritten(f.Path); !d.followsFromWrongType(f.Path) {
			d.findings = append(d.findings, f)
		}
	}
	if len(d.broken) > 0 {
		return nil, d.findings
	}
	return spec, d.findings
}

// decoder fills a Go value from a JSON tree. Unlike encoding/json it goes on
// after a fault, and knows the path of each.
type decoder struct {
	findings Findings
	// broken holds the paths with a value of the wrong type (true), and the
	// paths that enclose one (false).
	broken map[string]bool
	// writtenAt maps a list entry that moved up, as nulls before it were
	// dropped, to its place in the manifest.
	writtenAt map[string]string
}

func (d *decoder) asWritten(path string) string {
	end := strings.IndexByte(path, ']') + 1
	if written, ok := d.writtenAt[path[:end]]; ok {
		return written + path[end:]
	}
	return path
}

func (d *decoder) followsFromWrongType(path string) bool {
	if _, ok := d.broken[path]; ok {
		return true
	}
	return slices.ContainsFunc(parentsOf(path), func(parent string) bool { return d.broken[parent] })
}

func parentsOf(path string) []string {
	var parents []string
	for i, c := range path {
		if c == '.' || c == '[' {
			parents = append(parents, path[:i])
		}
	}
	return parents
}

func (d *decoder) wrongType(path, want string, got any) {
	d.findings.errorf(path, "must be %s, not %s", want, describe(got))
	d.markBroken(path)
}

func (d *decoder) markBroken(path string) {
	for _, parent := range parentsOf(path) {
		if _, ok := d.broken[parent]; !ok {
			d.broken[parent] = false
		}
	}
	d.broken[path] = true
}

func describe(node any) string {
	switch node.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "text"
	case bool:
		return "a boolean"
	}
	return "a number"
}

func (d *decoder) value(path string, node any, into reflect.Value) {
	if node == nil {
		return
	}
	if into.Type() == reflect.TypeFor[metav1.ObjectMeta]() {
		d.innerMetadata(path, node)
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(path, node, into.Elem())
	case reflect.Struct:
		d.object(path, node, into)
	case reflect.Slice:
		d.list(path, node, into)
	case reflect.Map:
		d.stringMap(path, node, into)
	case reflect.String:
		d.text(path, node, into)
	case reflect.Bool:
		flag, ok := node.(bool)
		if !ok {
			d.wrongType(path, "true or false, without quotes", node)
		}
		into.SetBool(flag)
	default:
		d.integer(path, node, into)
	}
}

type jsonField struct {
	name  string
	index []int
}

func jsonFields(t reflect.Type) []jsonField {
	var fields []jsonField
	for i := range t.NumField() {
		field := t.Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields = append(fields, jsonField{name, field.Index})
			continue
		}
		for _, inlined := range jsonFields(field.Type) {
			fields = append(fields, jsonField{inlined.name, append([]int{i}, inlined.index...)})
		}
	}
	return fields
}

func (d *decoder) object(path string, node any, into reflect.Value) {
	entries, ok := node.(map[string]any)
	if !ok {
		d.wrongType(path, "a map", node)
		return
	}
	fields := jsonFields(into.Type())
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.name
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			d.findings.warnf(fieldPath(path, key), "unknown field, which has no effect; the nearest known one is %s", nearest(key, names))
			continue
		}
		if key != names[i] {
			d.findings.warnf(fieldPath(path, key), "is read as %s; spell it that way", names[i])
		}
		d.value(fieldPath(path, names[i]), entries[key], into.FieldByIndex(fields[i].index))
	}
}

// innerMetadata checks the spec's own object metadata, which nothing reads but
// which is easily taken for the VM's.
func (d *decoder) innerMetadata(path string, node any) {
	entries, ok := node.(map[string]any)
	if !ok {
		d.wrongType(path, "a map (the VM's metadata goes in gcpMetadata)", node)
		return
	}
	for key, value := range entries {
		if value != nil && key != "creationTimestamp" {
			d.findings.warnf(path, "has no effect; the VM's metadata goes in gcpMetadata, and its labels in labels")
			return
		}
	}
}

func (d *decoder) list(path string, node any, into reflect.Value) {
	items, ok := node.([]any)
	if !ok {
		d.wrongType(path, `a list (each entry starts with "- ")`, node)
		return
	}
	into.SetZero()
	for i, item := range items {
		if item == nil {
			continue
		}
		if i != into.Len() {
			d.writtenAt[indexPath(path, into.Len())] = indexPath(path, i)
		}
		entry := reflect.New(into.Type().Elem()).Elem()
		d.value(indexPath(path, i), item, entry)
		into.Set(reflect.Append(into, entry))
	}
}

func (d *decoder) stringMap(path string, node any, into reflect.Value) {
	entries, ok := node.(map[string]any)
	if !ok {
		d.wrongType(path, "a map", node)
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := reflect.New(into.Type().Elem()).Elem()
		d.value(keyPath(path, key), entries[key], entry)
		into.SetMapIndex(reflect.ValueOf(key), entry)
	}
}

var enumValues = map[reflect.Type][]string{
	reflect.TypeFor[machinev1.GCPHostMaintenanceType]():                 {"Migrate", "Terminate"},
	reflect.TypeFor[machinev1.GCPRestartPolicyType]():                   {"Always", "Never"},
	reflect.TypeFor[machinev1.GCPProvisioningModelType]():               {"Spot"},
	reflect.TypeFor[machinev1.SecureBootPolicy]():                       {"Enabled", "Disabled"},
	reflect.TypeFor[machinev1.VirtualizedTrustedPlatformModulePolicy](): {"Enabled", "Disabled"},
	reflect.TypeFor[machinev1.IntegrityMonitoringPolicy]():              {"Enabled", "Disabled"},
	reflect.TypeFor[machinev1.ConfidentialComputePolicy](): {
		"Enabled", "Disabled",
		string(machinev1.ConfidentialComputePolicySEV),
		string(machinev1.ConfidentialComputePolicySEVSNP),
		string(machinev1.ConfidentialComputePolicyTDX),
	},
}

func (d *decoder) text(path string, node any, into reflect.Value) {
	switch scalar := node.(type) {
	case string:
		into.SetString(scalar)
	case bool:
		into.SetString(strconv.FormatBool(scalar))
	case json.Number:
		into.SetString(numberAsText(scalar))
	default:
		d.wrongType(path, "text", node)
	}
	for _, value := range enumValues[into.Type()] {
		if value != into.String() && strings.EqualFold(value, into.String()) {
			d.findings.warnf(path, "%s is read as %s; spell it that way", quote(into.String()), value)
			into.SetString(value)
		}
	}
}

// numberAsText spells a number as OpenShift's controller does, which rounds
// fractions to single precision.
func numberAsText(number json.Number) string {
	if whole, err := number.Int64(); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if _, err := strconv.ParseUint(number.String(), 10, 64); err == nil {
		return number.String()
	}
	if fraction, err := number.Float64(); err == nil {
		return strconv.FormatFloat(fraction, 'g', -1, 32)
	}
	return number.String()
}

func (d *decoder) integer(path string, node any, into reflect.Value) {
	number, ok := node.(json.Number)
	if !ok {
		d.wrongType(path, "a whole number, without quotes or a unit", node)
		return
	}
	value, err := number.Float64()
	if err != nil || value != math.Trunc(value) || math.Abs(value) > 1<<53 || into.OverflowInt(int64(value)) {
		d.findings.errorf(path, "must be a whole number in range, not %s", quote(number))
		d.markBroken(path)
		return
	}
	into.SetInt(int64(value))
}
