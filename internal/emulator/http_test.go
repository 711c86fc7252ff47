package emulator_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
)

func onLoopback(t *testing.T, config emulator.Config) fixture {
	cloud := emulatortest.Start(t, config)
	t.Setenv("GCE_METADATA_HOST", emulator.MetadataHost(cloud.URL, project, zone, "a"))
	api := must(compute.NewService(t.Context(), option.WithEndpoint(cloud.ComputeEndpoint()), option.WithHTTPClient(&http.Client{})))
	return fixture{t, cloud, api}
}

func TestGooglesCredentialsWork(t *testing.T) {
	f := onLoopback(t, emulator.Config{RequireToken: true})
	f.equal("no token", reasonOf(f.api.Instances.List(project, zone).Do()), "401 authError")
	subjectFile, email := filepath.Join(t.TempDir(), "token"), emulator.ServiceAccountEmail(project, "controller")
	f.equal("subject token", os.WriteFile(subjectFile, []byte("subject"), 0o600), nil)
	federated := fmt.Sprintf(`{"type":"external_account","audience":"//iam.googleapis.com/pool",
		"subject_token_type":"urn:ietf:params:oauth:token-type:jwt",
		"token_url":"%s/v1/token","credential_source":{"file":%q}`, f.cloud.URL, subjectFile)
	impersonation := f.cloud.URL + "/v1/projects/-/serviceAccounts/" + email + ":generateAccessToken"
	for _, test := range []struct {
		kind       option.CredentialsType
		json, name string
	}{
		{option.ServiceAccount, string(f.cloud.Key(project)), email},
		{option.ExternalAccount, federated + "}", "subject"},
		{option.ExternalAccount, federated + `,"service_account_impersonation_url":"` + impersonation + `"}`, email},
	} {
		credentials := option.WithAuthCredentialsJSON(test.kind, []byte(test.json))
		api := must(compute.NewService(t.Context(), option.WithEndpoint(f.cloud.ComputeEndpoint()), credentials))
		list := api.Instances.List(project, zone)
		f.equal("valid", reasonOf(list.Do()), "ok")
		f.cloud.Revoke(test.name)
		f.equal("revoked", reasonOf(list.Do()), "401 authError")
		f.cloud.Restore(test.name)
		f.equal("restored", reasonOf(list.Do()), "ok")
	}
	f.cloud.Revoke("old")
	for form, want := range map[string]int{
		"grant_type=refresh_token&refresh_token=new": 200, "grant_type=refresh_token&refresh_token=old": 400, "grant_type=password": 400,
		"grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion=e30.eyJpc3MiOiJhIn0.x": 200,
		"grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion=junk":                  400,
	} {
		status, _ := f.send(http.MethodPost, "/token", form)
		f.equal(form, status, want)
	}
}

func TestControlAndMetadataOverHTTP(t *testing.T) {
	f := onLoopback(t, emulator.Config{})
	ctx, client := t.Context(), emulator.NewClient(f.cloud.URL)
	id := must(client.Inject(ctx, emulator.Fault{Effect: emulator.LoseReply, Times: 1}))
	f.equal("insert", reasonOf(f.insert(newVM("a", spot))), "no reply")
	f.equal("hits", must(client.Faults(ctx))[0].Hits, 1)
	f.equal("clear", client.Clear(ctx, id), nil)
	f.equal("clear again", client.Clear(ctx, id), "there is no fault 1")
	for _, bad := range []emulator.Fault{
		{Effect: "explode"},
		emulator.Outage(emulator.Match{Method: "instances.create"}),
		emulator.Stockout(emulator.Match{Zone: "moon-a"}),
	} {
		if _, err := client.Inject(ctx, bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}

	preempted := func(query, flavor string) (text, etag string) {
		address := "http://" + os.Getenv("GCE_METADATA_HOST") + "/computeMetadata/v1/instance/preempted" + query
		request := must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))
		request.Header.Set("Metadata-Flavor", flavor)
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body))), response.Header.Get("Etag")
	}
	text, _ := preempted("", "")
	f.equal("no header", strings.HasPrefix(text, "Missing"), true)
	text, etag := preempted("", "Google")
	f.equal("before", text, "FALSE")
	changed := make(chan string)
	go func() {
		text, _ := preempted("?wait_for_change=true&last_etag="+etag, "Google")
		changed <- text
	}()
	f.equal("schedule maintenance", client.ScheduleMaintenance(ctx, project, zone, "a", time.Now().Add(time.Hour)), nil)
	f.equal("its status", f.cloud.Instance(project, zone, "a").ResourceStatus.UpcomingMaintenance.MaintenanceStatus, "PENDING")
	f.equal("end maintenance", client.EndMaintenance(ctx, project, zone, "a"), nil)
	f.equal("preempt", client.Preempt(ctx, project, zone, "a"), nil)
	f.equal("after", <-changed, "TRUE")
	f.equal("VM", must(client.VMs(ctx, project))[0].Status, "TERMINATED")
	f.equal("calls", must(client.Stats(ctx)).Calls, "map[instances.insert:1]")
}

func TestProxyAnswersAsGoogle(t *testing.T) {
	cloud := emulatortest.New(t, emulator.Config{})
	proxy := must(emulator.NewProxy(cloud))
	listener := httptest.NewServer(proxy)
	defer listener.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(proxy.CA())
	for _, http2 := range []bool{false, true} {
		transport := &http.Transport{Proxy: http.ProxyURL(must(url.Parse(listener.URL))), TLSClientConfig: &tls.Config{RootCAs: roots},
			ForceAttemptHTTP2: http2}
		defer transport.CloseIdleConnections()
		client := &http.Client{Transport: transport}
		f := fixture{t, cloud, must(compute.NewService(t.Context(), option.WithHTTPClient(client)))}
		f.ok(f.insert(newVM(fmt.Sprint("http2-", http2))))
		f.equal("machine types", len(must(f.api.MachineTypes.List(project, zone).Filter("name = n1-standard-4").Do()).Items), 1)
		f.equal("accelerators", must(f.api.AcceleratorTypes.Get(project, zone, "nvidia-tesla-t4").Do()).MaximumCardsPerInstance, 4)
		f.equal("zone", must(f.api.Zones.Get(project, zone).Do()).Status, "UP")

		other := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			t.Error("the proxy forwarded a request")
		}))
		defer other.Close()
		if _, err := client.Get(other.URL); err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("another host: %v", err)
		}
	}
}

func TestViolationsAreRecorded(t *testing.T) {
	server := emulator.New(emulator.Config{CheckDiscovery: true})
	f := fixture{T: t, cloud: &emulatortest.Cloud{Server: server, URL: emulator.InProcessURL}}
	f.send(http.MethodGet, "/compute/v1/projects/p/aggregated/instances?returnPartialSuccess=true", "")
	f.equal("violations", server.Violations(), "[compute.instances.aggregatedList: parameter returnPartialSuccess does not exist]")
}

// Bad requests get an error, never a panic or a 500.
func TestMalformedRequestsAreAnswered(t *testing.T) {
	scopes := map[string][]string{
		"zones/" + zone: {"instances", "disks", "instanceGroups", "operations", "machineTypes"},
		"regions/" + region: {
			"addresses", "subnetworks", "resourcePolicies", "targetPools", "backendServices", "routers", "forwardingRules",
		},
		"global": {"addresses", "networks", "images", "firewalls", "routes", "healthChecks", "backendServices", "targetTcpProxies"},
	}
	var collections []string
	for _, scope := range []string{"zones/" + zone, "regions/" + region, "global"} {
		for _, kind := range scopes[scope] {
			collections = append(collections, "/compute/v1/projects/"+project+"/"+scope+"/"+kind)
		}
	}
	collections = append(collections, "/v1/projects/"+project+"/locations/global/features")
	tails := []string{"", "", "", "/a", "/a", "/a", "/1", "/configmanagement", "/a/setLabels", "/a/setMetadata", "/a/stop",
		"/a/addInstance", "/a/addInstances", "/a/expandIpCidrRange", "/a/setTarget", "/a/getHealth", "/a/setNamedPorts", "//", "/%2F"}
	queries := []string{"", "", "", "?updateMask=membershipSpecs", "?filter=disks.boot.x:*", "?filter=disks:*", "?filter=labels=",
		"?fields=*/*(*)", "?pageToken=IA", "?maxResults=-1"}
	fields := []string{`"machineType":"zones/` + zone + `/machineTypes/e2-micro"`, `"disks":[null]`, `"disks":[{"boot":true}]`,
		`"networkInterfaces":[{}]`,
		`"disks":[{"boot":true,"initializeParams":{"sourceImage":"global/images/i"}}]`, `"network":"global/networks/n"`,
		`"ipCidrRange":"10.0.0.0/8"`, `"ipCidrRange":"::/0"`,
		`"addressType":"INTERNAL"`, `"purpose":"VPC_PEERING"`, `"prefixLength":8`, `"address":"::1"`, `"ipVersion":"IPV6"`,
		`"snapshotSchedulePolicy":{"schedule":{"weeklySchedule":{}}}`,
		`"instances":[{}]`, `"items":[null]`, `"backends":[{}]`, `"logConfig":null`, `"membershipSpecs":{"x":{}}`, `"labels":7`,
		`"network":"global/networks/a"`, `"autoCreateSubnetworks":true`, `"nats":[{"subnetworks":[{}]}]`, `"allowed":[{"IPProtocol":"6"}]`,
		`"type":"TCP","tcpHealthCheck":{}`, `"service":"global/backendServices/a"`, `"loadBalancingScheme":"INTERNAL"`, `"Protocol":"TCP"`}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	f := fixture{T: t, cloud: &emulatortest.Cloud{Server: emulator.New(emulator.Config{}), URL: emulator.InProcessURL}}
	for range 20_000 {
		body := `{"name":"a"`
		for range random.IntN(7) {
			body += "," + pick(fields)
		}
		method, path := pick([]string{"GET", "POST", "POST", "PATCH", "PUT", "DELETE"}), pick(collections)+pick(tails)+pick(queries)
		if status, reply := f.send(method, path, body+"}"); status == http.StatusInternalServerError || !json.Valid([]byte(reply)) {
			t.Fatalf("%s %s %s}: %d %s", method, path, body, status, reply)
		}
	}
	if len(f.cloud.Writes("")) < 50 {
		t.Errorf("only %d requests were accepted", len(f.cloud.Writes("")))
	}
}
