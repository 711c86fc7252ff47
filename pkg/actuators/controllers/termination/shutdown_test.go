package termination

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/mock/gomock"
	corev1 "k8s.io/api/core/v1"
)

// Google shuts the guest down as it gives notice, so SIGTERM can come before the next poll.
func TestNoticeIsReportedDuringShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, metadata, nodes := newHandler(t)
		gomock.InOrder(
			metadata.GetWithContext(gomock.Any(), gomock.Any()).Return("FALSE", nil),
			metadata.GetWithContext(gomock.Any(), gomock.Any()).DoAndReturn(func(ctx context.Context, _ string) (string, error) {
				return "TRUE", ctx.Err()
			}),
			nodes.PatchStatus(gomock.Any(), "spot-1", gomock.Any()).Return(nil, errors.New("connection refused")),
			nodes.PatchStatus(gomock.Any(), "spot-1", gomock.Any()).
				DoAndReturn(func(ctx context.Context, _ string, _ []byte) (*corev1.Node, error) { return nil, ctx.Err() }),
		)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		handler.Run(ctx)
	})
}

func TestShutdownEndsWithinThePodsGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, metadata, nodes := newHandler(t)
		metadata.GetWithContext(gomock.Any(), gomock.Any()).Return("TRUE", nil)
		nodes.PatchStatus(gomock.Any(), "spot-1", gomock.Any()).Return(nil, errors.New("connection refused")).MinTimes(70)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		handler.Run(ctx)
		if signalled, _ := ctx.Deadline(); time.Since(signalled) >= 30*time.Second {
			t.Errorf("the handler ran for %s after the signal", time.Since(signalled))
		}
	})
}
