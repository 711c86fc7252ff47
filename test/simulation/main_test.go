package simulation

import (
	"os"
	"runtime/debug"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	// Histories allocate much and keep little, so rare collections save time at little cost in memory.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}
