package manager

import (
	"flag"
	"os"

	"github.com/gceactuator/gce-actuator/internal/manager/logging"
)

// quietLogs leaves klog alone if its flags ask for files, which only klog's own writer knows how to keep.
func quietLogs(flags *flag.FlagSet) {
	if flags.Lookup("logtostderr").Value.String() == "true" {
		logging.Quiet(os.Stderr)
	}
}
