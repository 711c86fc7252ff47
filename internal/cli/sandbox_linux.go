package cli

import (
	"os/exec"
	"syscall"
)

// endWithParent has the kernel end the command if gcectl is killed.
func endWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
