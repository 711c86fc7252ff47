package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	metadataPrefix       = "/metadata/"
	metadataPollInterval = 50 * time.Millisecond
)

// MetadataHost returns the value of GCE_METADATA_HOST with which a process sees itself as running on
// the given VM of the emulator at baseURL. It is a host, a port and a path.
func MetadataHost(baseURL, project, zone, name string) string {
	return strings.TrimPrefix(strings.TrimSuffix(baseURL, "/"), "http://") + metadataPrefix + project + "/" + zone + "/" + name
}

// Hostname returns the VM's name under zonal DNS.
func (v VM) Hostname() string {
	// The project example.com:nodes becomes nodes.example.com.
	parts := strings.Split(v.Project, ":")
	slices.Reverse(parts)
	return fmt.Sprintf("%s.%s.c.%s.internal", v.Name, v.Zone, strings.Join(parts, "."))
}

func metadataReply(status int, text string) reply {
	return reply{status: status, body: []byte(text), header: http.Header{
		"Metadata-Flavor": {"Google"}, "Content-Type": {"application/text"}, "Etag": {fmt.Sprintf("%016x", hashOf(text))},
	}}
}

func (s *Server) serveMetadata(r *http.Request) reply {
	parts := strings.SplitN(strings.TrimPrefix(r.URL.Path, metadataPrefix)+"/", "/", 4)
	if len(parts) < 4 {
		return metadataReply(http.StatusNotFound, "Not found\n")
	}
	instance, path := zonal(parts[0], parts[1]).ref("instances", parts[2]), strings.TrimRight(parts[3], "/")
	if path == "" {
		return metadataReply(http.StatusOK, "computeMetadata/\n")
	}
	if r.Header.Get("Metadata-Flavor") != "Google" {
		return metadataReply(http.StatusForbidden, "Missing Metadata-Flavor:Google header.\n")
	}
	query, start := r.URL.Query(), time.Now()
	answer := s.metadataValue(instance, path)
	seen := cmp.Or(query.Get("last_etag"), answer.header.Get("Etag"))
	timeout, _ := strconv.Atoi(query.Get("timeout_sec"))
	waits := strings.EqualFold(query.Get("wait_for_change"), "true")
	for waits && answer.status == http.StatusOK && answer.header.Get("Etag") == seen &&
		(timeout == 0 || time.Since(start) < time.Duration(timeout)*time.Second) {
		if sleep(r.Context(), metadataPollInterval) != nil {
			return lost
		}
		answer = s.metadataValue(instance, path)
	}
	return answer
}

func (s *Server) metadataValue(instance ref, path string) reply {
	defer s.lock()()
	v, exists := s.instances.get(instance)
	var value string
	switch strings.TrimPrefix(path, "computeMetadata/v1/") {
	case "project/project-id":
		value = instance.project
	case "project/numeric-project-id":
		value = fmt.Sprint(ProjectNumber(instance.project))
	case "universe/universe-domain":
		value = "googleapis.com"
	case "instance/name":
		value = instance.name
	case "instance/zone":
		value = fmt.Sprintf("projects/%d/%s", ProjectNumber(instance.project), instance.scope)
	case "instance/service-accounts/default/email":
		value = defaultServiceAccount(instance.project)
	case "instance/service-accounts/default/token":
		value = string(encode(s.tokenReply(defaultServiceAccount(instance.project)), nil))
	case "instance/preempted":
		if exists {
			value = strings.ToUpper(strconv.FormatBool(v.preempted))
		}
	case "instance/id":
		if exists {
			value = fmt.Sprint(v.id)
		}
	}
	if value == "" {
		return metadataReply(http.StatusNotFound, "Not found\n")
	}
	return metadataReply(http.StatusOK, value)
}
