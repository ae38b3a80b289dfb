//go:build !unix

package stages

import (
	"os"
	"os/exec"
)

// group stands for a process group where there are none, so a program's children may outlive it.
type group struct{}

func startGroup(string) (group, error) { return group{}, nil }

func (group) run(cmd *exec.Cmd) error { return cmd.Run() }

func (group) end() {}

func wasKilled(*os.ProcessState) bool { return false }
