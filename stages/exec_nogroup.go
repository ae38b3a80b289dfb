//go:build !unix

package stages

import (
	"os"
	"os/exec"
)

// runInGroup runs cmd. Without process groups, its own children may outlive it.
func runInGroup(cmd *exec.Cmd) error { return cmd.Run() }

func wasKilled(*os.ProcessState) bool { return false }
