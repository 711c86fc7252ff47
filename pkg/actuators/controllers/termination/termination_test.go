package termination

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/mock/gomock"
	corev1 "k8s.io/api/core/v1"
)

func newHandler(t *testing.T) (*Handler, *MockMetadataMockRecorder, *MockNodesMockRecorder) {
	mocks := gomock.NewController(t)
	metadata, nodes := NewMockMetadata(mocks), NewMockNodes(mocks)
	return &Handler{Metadata: metadata, Nodes: nodes, NodeName: "spot-1", Interval: 5 * time.Second}, metadata.EXPECT(), nodes.EXPECT()
}

func TestNoticeIsReportedDespiteErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, metadata, nodes := newHandler(t)
		const path = "instance/preempted"
		var patched corev1.Node
		applyPatch := func(_ context.Context, _ string, patch []byte) (*corev1.Node, error) {
			return &patched, json.Unmarshal(patch, &patched)
		}
		gomock.InOrder(
			metadata.GetWithContext(gomock.Any(), path).Return("FALSE", nil),
			metadata.GetWithContext(gomock.Any(), path).Return("", errors.New("503")),
			metadata.GetWithContext(gomock.Any(), path).DoAndReturn(func(ctx context.Context, _ string) (string, error) {
				<-ctx.Done()
				return "", ctx.Err()
			}),
			metadata.GetWithContext(gomock.Any(), path).Return("TRUE\n", nil),
			nodes.PatchStatus(gomock.Any(), "spot-1", gomock.Any()).Return(nil, errors.New("connection refused")),
			nodes.PatchStatus(gomock.Any(), "spot-1", gomock.Any()).DoAndReturn(applyPatch),
		)
		handler.Run(t.Context())

		got := patched.Status.Conditions
		if len(got) != 1 || got[0].Type != "Terminating" || got[0].Status != "True" || got[0].Reason != "TerminationRequested" {
			t.Errorf("patched conditions = %+v", got)
		}
	})
}

func TestNodeIsLeftAloneWithoutNotice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, metadata, _ := newHandler(t)
		const polls, lastLook = 13, 1
		metadata.GetWithContext(gomock.Any(), gomock.Any()).Return("FALSE", nil).Times(polls + lastLook)
		ctx, cancel := context.WithTimeout(t.Context(), 62*time.Second)
		defer cancel()
		handler.Run(ctx)
	})
}
