//go:build !linux

package isolation

import "syscall"

// Check refuses every system but Linux, so nothing here is reached.

func outerNamespaces() *syscall.SysProcAttr { return nil }

// MachineNamespaces has no meaning outside Linux.
func (*Space) MachineNamespaces() *syscall.SysProcAttr { return nil }

func setUp(string) (*Space, error) { return nil, Check() }
