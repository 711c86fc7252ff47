package clusterapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// The catalogue seldom changes, but a machine type that is unknown may reach the zone later.
	recheckFound   = 12 * time.Hour
	recheckRefused = 10 * time.Minute
	firstRetry     = time.Second
	longestRetry   = 30 * time.Second
)

// lookups puts one question Q for each object to Google's catalogue, off the workers, and keeps the
// answer A fresh. It wakes the object whenever there is a new one.
type lookups[Q comparable, A any] struct {
	ctx  context.Context
	base *base
	kind string
	ask  func(ctx context.Context, client *cloud.Client, project string, question Q) (A, *condition.Problem)

	running sync.Map // of types.NamespacedName to *lookup[Q, A]
}

// inquiry is all that an answer depends on.
type inquiry[Q comparable] struct {
	question        Q
	secret, project string
	credentials     [sha256.Size]byte
}

type lookup[Q comparable, A any] struct {
	inquiry inquiry[Q]
	cancel  context.CancelFunc

	mu     sync.Mutex
	latest *answer[A]
}

type answer[A any] struct {
	value   A
	problem *condition.Problem
}

func (l *lookups[Q, A]) secretUser(object types.NamespacedName) string {
	return l.kind + "/" + object.String()
}

// get returns the latest answer, or nil while there is none. secret and project may be empty.
func (l *lookups[Q, A]) get(ctx context.Context, object types.NamespacedName, secret, project string, question Q) (*answer[A], error) {
	var keyJSON []byte
	if secret != "" {
		key := types.NamespacedName{Namespace: object.Namespace, Name: secret}
		data, err := l.base.Secrets.Data(ctx, key, l.secretUser(object), l.base.waker(object))
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if secret, keyJSON = key.String(), data[credentials.Key]; keyJSON == nil {
			l.stop(object)
			return &answer[A]{problem: condition.Problemf(condition.ReasonSecretMissing,
				"There is no Secret %q with the key %q. Create it; work then resumes by itself.", key, credentials.Key)}, nil
		}
	} else {
		l.base.Secrets.Release(l.secretUser(object))
	}

	wanted := inquiry[Q]{question: question, secret: secret, project: project, credentials: sha256.Sum256(keyJSON)}
	if entry, ok := l.running.Load(object); ok {
		if current := entry.(*lookup[Q, A]); current.inquiry == wanted {
			current.mu.Lock()
			defer current.mu.Unlock()
			return current.latest, nil
		}
	}
	l.stop(object)
	life, cancel := context.WithCancel(l.ctx)
	started := &lookup[Q, A]{inquiry: wanted, cancel: cancel}
	l.running.Store(object, started)
	go l.follow(life, started, keyJSON, l.base.waker(object))
	return nil, nil
}

func (l *lookups[Q, A]) follow(ctx context.Context, current *lookup[Q, A], credentials []byte, wake func()) {
	for retry := firstRetry; ; {
		found := l.askOnce(ctx, current.inquiry, credentials)
		current.mu.Lock()
		current.latest = found
		current.mu.Unlock()
		wake()

		pause := recheckFound
		switch {
		case found.problem == nil:
			retry = firstRetry
		case found.problem.Reason == condition.ReasonRequestRefused:
			pause = recheckRefused
		default:
			pause, retry = retry, min(2*retry, longestRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.2)):
		}
	}
}

func (l *lookups[Q, A]) askOnce(ctx context.Context, in inquiry[Q], credentials []byte) *answer[A] {
	client, err := l.base.Pool.Client(in.secret, credentials)
	if err != nil {
		return &answer[A]{problem: catalogueProblem("credentialsSecret", err)}
	}
	project := cmp.Or(in.project, client.Project())
	if project == "" {
		return &answer[A]{problem: condition.Problemf(condition.ReasonProjectUnknown, "projectID: neither the spec nor the credentials name a project. Set it in either.")}
	}
	value, problem := l.ask(ctx, client, project, in.question)
	return &answer[A]{value, problem}
}

func (l *lookups[Q, A]) stop(object types.NamespacedName) {
	if entry, ok := l.running.LoadAndDelete(object); ok {
		entry.(*lookup[Q, A]).cancel()
	}
}

// forget ends all work for an object.
func (l *lookups[Q, A]) forget(object types.NamespacedName) {
	l.stop(object)
	l.base.Secrets.Release(l.secretUser(object))
}

// catalogueProblem explains a failed look-up of what field names.
func catalogueProblem(field string, err error) *condition.Problem {
	failure := cloud.Classify(err)
	reason, remedy := condition.ReasonCloudUnavailable, "This is tried again by itself"
	switch {
	case failure.Class == cloud.NotFound, failure.Class == cloud.Invalid:
		reason, remedy = condition.ReasonRequestRefused, "Correct it, or the project"
	case failure.Class == cloud.Throttled:
		reason = condition.ReasonThrottled
	case failure.Code == cloud.CodeBadCredentials:
		reason, remedy = condition.ReasonCredentialsInvalid, "Put working credentials in the credentials Secret"
	case failure.Code == "accessNotConfigured", failure.Code == "SERVICE_DISABLED":
		reason, remedy = condition.ReasonAPIDisabled, "Turn the API on in that project"
	case failure.Class == cloud.Denied:
		reason, remedy = condition.ReasonPermissionDenied, "Grant that permission to the credentials' service account"
	}
	return condition.Problemf(reason, "%s: %.1000s. %s.", field, strings.TrimRight(failure.Error(), ". \n"), remedy)
}
