package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A Process is a program that the sandbox runs beside the API server. It ends with the sandbox.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
}

// StartProcess runs binary with env added to the sandbox's environment, and appends its output
// to LogPath(name). No two running processes may share a name.
func (s *Sandbox) StartProcess(name, binary string, args, env []string) (*Process, error) {
	launcher, err := s.janitor.launcher(name, binary)
	if err != nil {
		return nil, err
	}
	log, err := s.openLog(name)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	command := exec.Command(launcher, args...)
	command.Env = append(s.Environ(), env...)
	command.Stdout, command.Stderr = log, log
	// In its own process group, it does not get the Ctrl-C that is meant for the user's command.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	process := &Process{command: command, done: make(chan struct{})}
	go func() {
		_ = command.Wait() // ExitCode has the outcome.
		s.janitor.forget(name)
		close(process.done)
	}()
	s.onStop(process.Kill)
	return process, nil
}

// Kill ends the process without warning, and waits until it is gone.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Terminate asks the process to finish, and waits until it has.
func (p *Process) Terminate() { p.end(syscall.SIGTERM) }

func (p *Process) end(signal os.Signal) {
	_ = p.command.Process.Signal(signal) // It may have ended by itself.
	<-p.done
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the process and returns its status, or -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.command.ProcessState.ExitCode()
}

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// LogPath returns the file that holds the output of the named process.
func (s *Sandbox) LogPath(name string) string { return filepath.Join(s.Dir, "logs", name+".log") }

// LogTail returns the last lines of LogPath(name), for an error message.
func (s *Sandbox) LogTail(name string, lines int) string {
	text, _ := os.ReadFile(s.LogPath(name))
	all := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

func (s *Sandbox) openLog(name string) (*os.File, error) {
	return os.OpenFile(s.LogPath(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}
