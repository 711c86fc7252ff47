package machineset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// Machine types seldom change, but one that is unknown may reach the zone later.
	recheckFound   = 12 * time.Hour
	recheckUnknown = 10 * time.Minute
	firstRetry     = time.Second
	longestRetry   = time.Minute
)

// question is all that the catalogue's answer depends on.
type question struct {
	client                     string
	credentials                [sha256.Size]byte
	project, zone, machineType string
	// image is set if the boot disk takes its size from it.
	image gcpprovider.Image
}

// A lookup asks one question off the workers, so that a project that does not
// answer holds up only its own MachineSets.
type lookup struct {
	question question
	cancel   context.CancelFunc
	done     chan struct{}

	// These may be read once done is closed.
	hardware hardware
	problem  *problem
	failures int
	expires  time.Time
}

// problem keeps a MachineSet's annotations from being set.
type problem struct{ reason, message string }

// The reasons of the events.
const (
	reasonInvalidTemplate    = "InvalidTemplate"
	reasonUnknownMachineType = "UnknownMachineType"
	reasonCapacityUnknown    = "CapacityUnknown"
)

func (l *lookup) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// startLookup calls wake once the answer is in. failures counts those before it.
func startLookup(ctx context.Context, pool *cloud.Clients, q question, credentials []byte, failures int, wake func()) *lookup {
	ctx, cancel := context.WithCancel(ctx)
	l := &lookup{question: q, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		var complete bool
		l.hardware, complete, l.problem = q.ask(ctx, pool, credentials)
		life := recheckFound
		if l.problem != nil && l.problem.reason == reasonUnknownMachineType {
			life = recheckUnknown
		} else if !complete {
			l.failures = failures + 1
			life = wait.Jitter(min(firstRetry<<min(failures, 10), longestRetry), 0.2)
		}
		l.expires = time.Now().Add(life)
		close(l.done)
		wake()
	}()
	return l
}

// ask returns complete false if asking again soon may tell more.
func (q question) ask(ctx context.Context, pool *cloud.Clients, credentials []byte) (found hardware, complete bool, _ *problem) {
	client, err := pool.Client(q.client, credentials)
	if err != nil {
		return found, false, &problem{reasonCapacityUnknown, "The credentials cannot be used: " + err.Error()}
	}
	project := cmp.Or(q.project, client.Project())
	if project == "" {
		return found, false, &problem{reasonCapacityUnknown, "The credentials name no project; set projectID in the template."}
	}
	if found.machineType, err = client.MachineType(ctx, project, q.zone, q.machineType); err != nil {
		if isPermanent(err) {
			return found, false, &problem{reasonUnknownMachineType, fmt.Sprintf(
				"Google knows no machine type %s in %s/%s, so the capacity annotations stay as they are; check machineType, zone and projectID. %v",
				q.machineType, project, q.zone, err)}
		}
		return found, false, &problem{reasonCapacityUnknown, fmt.Sprintf("Machine type %s cannot be read yet: %v", q.machineType, err)}
	}
	if q.image.Name == "" {
		return found, true, nil
	}
	// Scaling from zero works without the disk's size.
	image, err := client.Image(ctx, cmp.Or(q.image.Project, project), q.image.Name, q.image.Family)
	if err != nil {
		return found, isPermanent(err), nil
	}
	found.imageGB = image.DiskSizeGb
	return found, true, nil
}

func isPermanent(err error) bool {
	class := cloud.Classify(err).Class
	return class == cloud.NotFound || class == cloud.Invalid
}
