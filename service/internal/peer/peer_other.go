//go:build !linux

package peer

import "net"

// User always fails on this system.
func User(_, _ *net.TCPAddr) (int, error) { return 0, errUnknown }
