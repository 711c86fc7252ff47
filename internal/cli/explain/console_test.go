package explain

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func shown(console string) string { return strings.Join(lastLines(console, false, 100), "\n") }

func TestSecretsInAConsoleAreMasked(t *testing.T) {
	const prefix = "[   12.3] cloud-init[812]: "
	// Each secret has the text c0ffee or hunter in it.
	for _, line := range []string{
		"+ kubeadm join 10.0.0.2:6443 --token c0ffee.0123456789abcdef --discovery-token-unsafe-skip-ca-verification",
		"[bootstrap-token] Using token: c0ffee.0123456789abcdef",
		`the bootstrap token "c0ffee.0123456789abcdef" has expired`,
		"split by colours: c0ffee.\x1b[1m0123456789abcdef\x1b[0m",
		"[upload-certs] Using certificate key:\n" + prefix + strings.Repeat("c0ffee12", 8),
		"--control-plane --certificate-key c0ffee",
		"-----BEGIN RSA PRIVATE KEY-----\n" + prefix + "hunter\n" + prefix + "-----END RSA PRIVATE KEY-----",
		"hunter==\r\n" + prefix + "-----END PRIVATE KEY-----",
		`{"private_key": "-----BEGIN PRIVATE KEY-----\nhunter\n-----END PRIVATE KEY-----\n"}`,
		"    client-key-data: hunter",
		"got eyJhbGciOiJSUzI1NiJ9.hunter.hunter",
		"> Authorization: Basic hunter",
		"curl -H 'X: Bearer hunter'",
		"got ya29.c.hunter AIzahunter GOCSPX-hunter 1//0hunter sha256~hunter",
		`{"access_token":"hunter","expires_in":3599}`,
		`config: {\"auths\":{\"quay.example\":{\"auth\":\"hunter\"}}}`,
		"+ export JOIN_TOKEN=hunter DB_PASSWORD=hunter",
		"+ API_KEY='two hunter words'",
		"secret: hunter",
		"token: hunter2 was refused",
		"password: several hunter words",
		`"passwordHash": "$6$hunter$hunter"`,
		"Command: ['join', '--token', 'hunter']",
		"+ mysql --password hunter",
		"+ curl -u admin:hunter https://example.com",
		"HTTPS_PROXY=http://user:hunter@proxy.example:3128",
		"GET https://storage.example/b/o?X-Goog-Signature=hunter",
		"+ echo root:hunter",
		"Set the following 'random' passwords\n\nroot:hunter\nubuntu:hunter\n",
		"Unhandled non-multipart (text/x-not-multipart) userdata: 'b'hunter'...'",
		`ignition[702]: op(3): "source":"data:text/plain;charset=utf-8;base64,hunter"`,
		`ConvertTo-SecureString "hunter" -AsPlainText`,
	} {
		got := shown(prefix + line + "\nnext line\n")
		if strings.Contains(got, "c0ffee") || strings.Contains(got, "hunter") || !strings.HasSuffix(got, "\nnext line") {
			t.Errorf("%q\nis shown as\n%s", line, got)
		}
	}
}

func TestALineFromTheMiddleOfAKeyIsMasked(t *testing.T) {
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, 48)
	for range 1000 {
		_, _ = random.Read(data)
		if line := base64.StdEncoding.EncodeToString(data); shown(line) != masked {
			t.Errorf("%s is shown as %s", line, shown(line))
		}
	}
}

func TestWhatExplainsAFailedBootIsNotMasked(t *testing.T) {
	for _, line := range []string{
		"ignition[702]: GET https://api-int.demo.example.com:22623/config/worker: attempt #12",
		`GET error: Get "https://api-int.demo.example.com:22623/config/worker": dial tcp 10.0.0.2:22623: i/o timeout`,
		"x509: certificate signed by unknown authority",
		"reading the bootstrap-token from a file",
		"cannot get token: connection refused",
		"GET http://metadata.google.internal/computeMetadata/v1/instance/attributes/user-data",
		"Failed to start NetworkManager-wait-online.service - Network Manager Wait Online.",
		"pulling quay.example/release@sha256:" + strings.Repeat("ab12", 16),
		`Error getting node "demo-x7k2p-worker-a-8mrp7.us-central1-a.c.demo-project.internal"`,
		"reason:NetworkPluginNotReady KUBELET_KUBECONFIG_ARGS_V2 /etc/kubernetes/bootstrap-kubelet.conf",
		"[discovery] Failed to request cluster-info, will try again",
	} {
		if got := shown(line); got != line {
			t.Errorf("%s\nis shown as\n%s", line, got)
		}
	}
}

func TestALineThatWasCutIsDropped(t *testing.T) {
	if got := lastLines("ord: hunter\nwhole\n", true, 5); len(got) != 1 || got[0] != "whole" {
		t.Errorf("got %q", got)
	}
}
