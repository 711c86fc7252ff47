package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// credentialsFile returns a kind of credential that needs no RSA signature, which would be slow.
func credentialsFile(key string) []byte {
	const format = `{"type":"authorized_user","project_id":%q,"client_id":"made-up","client_secret":"made-up",` +
		`"refresh_token":%q,"token_uri":%q}`
	return fmt.Appendf(nil, format, project, key, emulator.InProcessURL+"/token")
}

// currentKey returns the refresh token that belongs in the credentials Secret.
func (w *world) currentKey() string { return fmt.Sprint("made-up-", w.rotations.Load()) }

// rotateKey puts a new key in the credentials Secret, if that exists, and revokes the old key for good.
func (w *world) rotateKey() {
	w.cloud.Revoke(w.currentKey())
	w.rotations.Add(1)
	w.locked(func() {
		w.logLocked(user, "rotates the key")
		w.count("key rotation")
		w.outageStarted = true
	})
	stored := w.secret(credentialsSecret)
	w.update(stored, func() { stored.Data = w.secret(credentialsSecret).Data })
}

// revokeKey revokes the key, and returns what makes it work again unless it has been rotated since.
func (w *world) revokeKey() (undo func()) {
	key := w.currentKey()
	w.log("cloud", "revokes the credentials")
	w.cloud.Revoke(key)
	return func() {
		if key == w.currentKey() {
			w.cloud.Restore(key)
		}
	}
}

// randomKeyRotation returns what to do after each move of a machine history. It has random numbers of its own, so that
// it does not change which moves a seed draws.
func (w *world) randomKeyRotation() func() {
	random := rand.New(rand.NewPCG(w.seed, keyRotationStream))
	probability := pick(random, 0, 0, 0.25)
	return func() {
		if chance(random, probability) {
			// The insert or delete that the move has caused is then likely to be under way.
			w.after(upTo(random, time.Second+min(w.latencies.Boot, w.latencies.Delete)), w.rotateKey)
		}
	}
}
