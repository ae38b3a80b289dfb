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

	"github.com/provegraph/provegraph/internal/hostmem"
)

// A group is a process group that outlives this process only to remove a directory.
type group struct{ leader *exec.Cmd }

func startGroup(dir string) (group, error) {
	// The leader's input ends when this process dies.
	leader := exec.Command("/bin/sh", "-c", `read line; rm -rf -- "$0"; kill -s KILL 0`, dir)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if errors.Is(err, fs.ErrNotExist) { // a container may have no shell
		return group{}, nil
	}
	return group{leader}, err
}

// end kills what is left of the group.
func (g group) end() {
	if g.leader != nil {
		_, _ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL), g.leader.Wait()
	}
}

func (g group) run(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.leader != nil {
		cmd.SysProcAttr.Pgid = g.leader.Process.Pid
	}
	dieWithParent(cmd.SysProcAttr)
	runtime.LockOSThread() // the parent is this thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	hostmem.ForbidDumps(cmd.Process.Pid) // circom's C++ calculator aborts when an assertion fails
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails unless it led a group
	return err
}

// wasKilled reports whether a process ended by a signal that it would not have raised itself, or
// is a shell that says so of its child.
func wasKilled(state *os.ProcessState) bool {
	status, ok := state.Sys().(syscall.WaitStatus)
	const shellOffset = 128
	signal := status.Signal()
	if status.Exited() {
		signal = syscall.Signal(status.ExitStatus() - shellOffset)
	}
	return ok && slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGXFSZ}, signal)
}
