package cloud_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// withField returns a credentials file with one top-level string set.
func withField(t *testing.T, file []byte, name, value string) []byte {
	t.Helper()
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(file, &fields); err != nil {
		t.Fatal(err)
	}
	fields[name] = must(json.Marshal(value))(t)
	return must(json.Marshal(fields))(t)
}

const impersonationURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" +
	"a@test-project.iam.gserviceaccount.com:generateAccessToken"

func federation(source string) []byte {
	return fmt.Appendf(nil, `{"type": "external_account",
		"audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": "https://sts.googleapis.com/v1/token",
		"service_account_impersonation_url": %q, "credential_source": %s}`, impersonationURL, source)
}

// recordingClients answers every request in process, whatever its host, and notes the hosts.
func recordingClients(t *testing.T, trust cloud.Trust) (*cloud.Clients, *[]string) {
	t.Helper()
	google, hosts := emulatortest.New(t, emulator.Config{RequireToken: true}), &[]string{}
	transport := transportFunc(func(request *http.Request) (*http.Response, error) {
		*hosts = append(*hosts, request.URL.Host)
		return google.Transport().RoundTrip(request)
	})
	return cloud.NewClients(t.Context(), cloud.Config{Trust: trust, Transport: transport}), hosts
}

func TestEachKindOfCredentialsReachesItsOwnHosts(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	keyFile := filepath.Join(t.TempDir(), "key.json")
	key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", project, "a")
	for name, content := range map[string][]byte{tokenFile: []byte("projected-token"), keyFile: key} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile)
	inUniverse := func(universe string) []byte {
		return withField(t, emulator.ServiceAccountKey("https://oauth2."+universe, project, "a"), "universe_domain", universe)
	}

	for _, test := range []struct {
		name, secret string
		file         []byte
		hosts        []string
	}{
		{"key", "ns/s", key, []string{"oauth2.googleapis.com", "compute.googleapis.com"}},
		{"default", "", nil, []string{"oauth2.googleapis.com", "compute.googleapis.com"}},
		{"federation", "ns/s", federation(fmt.Sprintf(`{"file": %q}`, tokenFile)), []string{
			"sts.googleapis.com", "iamcredentials.googleapis.com", "compute.googleapis.com",
		}},
		{"Google's other universe", "ns/s", inUniverse("s3nsapis.fr"), []string{"compute.s3nsapis.fr"}},
		{"allowed universe", "ns/s", inUniverse("cloud.example"), []string{"compute.cloud.example"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			clients, hosts := recordingClients(t, cloud.Trust{Files: []string{tokenFile}, Hosts: []string{"cloud.example"}})
			client := must(clients.Client(test.secret, test.file))(t)
			must(client.MachineType(t.Context(), project, zone, "n2-standard-2"))(t)
			if !slices.Equal(*hosts, test.hosts) {
				t.Errorf("reached %v, want %v", *hosts, test.hosts)
			}
		})
	}
}

func TestASecretCannotChooseCommandsFilesOrHosts(t *testing.T) {
	key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", project, "a")
	projected := federation(`{"file": "/var/run/secrets/openshift/serviceaccount/token"}`)
	impersonating := func(source []byte) []byte {
		return fmt.Appendf(nil, `{"type": "impersonated_service_account", "source_credentials": %s,
			"service_account_impersonation_url": %q}`, source, impersonationURL)
	}
	clients, hosts := recordingClients(t, cloud.Trust{})
	for _, allowed := range [][]byte{key, projected, impersonating(projected)} {
		must(clients.Client("ns/allowed", allowed))(t)
	}
	for name, test := range map[string]struct {
		file []byte
		says string
	}{
		"command":           {federation(`{"executable": {"command": "/bin/true"}}`), "--credentials-allow-executables"},
		"file":              {federation(`{"file": "/etc/hostname"}`), "--credentials-allow-files"},
		"other letter case": {federation(`{"FILE": "/etc/hostname"}`), "--credentials-allow-files"},
		"the pod's token":   {federation(`{"file": "/var/run/secrets/kubernetes.io/serviceaccount/token"}`), "--credentials-allow-files"},
		"path that climbs": {
			federation(`{"file": "/var/run/secrets/openshift/serviceaccount/token/../../x"}`), "--credentials-allow-files",
		},
		"source url":         {federation(`{"url": "https://tokens.example/t"}`), "credential_source.url"},
		"certificate":        {federation(`{"certificate": {"certificate_config_location": "/x"}}`), "not supported"},
		"aws":                {federation(`{"environment_id": "aws1"}`), "not supported"},
		"nested":             {impersonating(federation(`{"file": "/etc/hostname"}`)), "--credentials-allow-files"},
		"token_url":          {withField(t, projected, "token_url", "https://sts.googleapis.com.example/v1/token"), "token_url"},
		"user in url":        {withField(t, projected, "token_url", "https://sts.googleapis.com@tokens.example/"), "token_url"},
		"customers' content": {withField(t, projected, "token_url", "https://storage.googleapis.com/bucket/o"), "token_url"},
		"impersonation": {
			withField(t, projected, "service_account_impersonation_url", "https://tokens.example/"), "service_account_impersonation_url",
		},
		"plain http": {withField(t, key, "token_uri", "http://oauth2.googleapis.com/token"), "token_uri"},
		"universe":   {withField(t, key, "universe_domain", "tokens.example"), "universe_domain"},
		"type":       {withField(t, key, "type", "gdch_service_account"), "type"},
		"not JSON":   {key[:len(key)/2], "not a Google credentials file"},
		"empty":      {nil, "not a Google credentials file"},
	} {
		_, err := clients.Client("ns/"+name, test.file)
		failure := cloud.Classify(err)
		if failure == nil || failure.Code != cloud.CodeBadCredentials || !strings.Contains(failure.Message, test.says) {
			t.Errorf("%s: got %v, want a refusal that says %q", name, err, test.says)
		} else if strings.Contains(failure.Message, "PRIVATE KEY") {
			t.Errorf("%s: the error quotes the key", name)
		}
	}
	if len(*hosts) > 0 {
		t.Errorf("requests were made to %v", *hosts)
	}
}

func TestADamagedKeyIsACredentialsFault(t *testing.T) {
	clients, _ := recordingClients(t, cloud.Trust{})
	key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", project, "a")
	client, err := clients.Client("ns/s", withField(t, key, "private_key", "hunter2"))
	if err == nil {
		_, err = client.ReadVM(t.Context(), keyOf("vm"))
	}
	failure := cloud.Classify(err)
	if failure == nil || failure.Code != cloud.CodeBadCredentials || strings.Contains(failure.Message, "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestManyCallersShareOneToken(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				if _, err := must(r.clients.Client("test/credentials", r.google.Key(project)))(r).ReadVM(r.ctx, keyOf("vm")); err != nil {
					r.Error(err)
				}
			})
		}
		callers.Wait()
		if got := r.google.Stats().Tokens; got != 1 {
			r.Errorf("%d tokens were fetched", got)
		}
	})
}

func TestRevokedCredentialsRecoverWhenRestoredOrRotated(t *testing.T) {
	account := emulator.ServiceAccountEmail(project, "controller")
	for name, repair := range map[string]func(*rig){
		"restored": func(r *rig) { r.google.Restore(account) },
		"rotated": func(r *rig) {
			must(r.clients.Client("test/credentials", emulator.ServiceAccountKey(r.google.URL, project, "successor")))(r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, emulator.Config{}, func(r *rig) {
				r.create("vm")
				r.google.Revoke(account)
				for range 3 {
					_, err := r.client.ReadVM(r.ctx, keyOf("vm"))
					if failure := cloud.Classify(err); failure == nil || failure.Code != cloud.CodeBadCredentials || failure.Uncertain {
						r.Fatalf("with revoked credentials: %#v", failure)
					}
					time.Sleep(5 * time.Second)
				}
				repair(r)
				if vm := must(r.client.ReadVM(r.ctx, keyOf("vm")))(r); vm == nil {
					r.Error("the VM does not show")
				}
			})
		})
	}
}

func TestAWriteThatWaitsInTheLimiterUsesAKeyThatArrivedMeanwhile(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		id := r.create("vm")
		r.google.Inject(emulator.Fault{Effect: emulator.Refuse, Times: 1, Error: &emulator.Error{Status: 403, Reason: "rateLimitExceeded"}})
		if _, err := r.client.DeleteInstance(r.ctx, keyOf("vm"), id, uuid.NewString()); err == nil {
			r.Fatal("the first delete was not throttled")
		}
		time.AfterFunc(100*time.Millisecond, func() {
			r.google.Revoke(emulator.ServiceAccountEmail(project, "controller"))
			must(r.clients.Client("test/credentials", emulator.ServiceAccountKey(r.google.URL, project, "successor")))(r)
		})
		start := time.Now()
		must(r.client.DeleteInstance(r.ctx, keyOf("vm"), id, uuid.NewString()))(r)
		if waited := time.Since(start); waited < 500*time.Millisecond {
			r.Errorf("the delete took %s, so it did not wait in the limiter", waited)
		}
	})
}
