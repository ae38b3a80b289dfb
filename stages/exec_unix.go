//go:build unix

package stages

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
)

// runInGroup runs cmd in a process group of its own, and leaves none of it behind, even if
// this process is killed.
func runInGroup(cmd *exec.Cmd) error {
	// The group's leader kills the group when its input ends, as it does when this process dies.
	leader := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	leader.SysProcAttr, cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}, &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err == nil {
		cmd.SysProcAttr.Pgid = leader.Process.Pid
		defer func() { _, _ = syscall.Kill(-leader.Process.Pid, syscall.SIGKILL), leader.Wait() }()
	} else if !errors.Is(err, fs.ErrNotExist) { // a container may have no shell
		return err
	}
	dieWithParent(cmd.SysProcAttr)
	runtime.LockOSThread() // the parent is this thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	err = cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails unless it led a group
	return err
}

// wasKilled reports whether a process ended by a signal that it would not have raised itself.
func wasKilled(state *os.ProcessState) bool {
	status, ok := state.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGXFSZ}, status.Signal())
}
