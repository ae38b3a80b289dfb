// Package peer finds the user at the other end of a TCP connection within this machine.
package peer

import "errors"

// errUnknown is for an end that is on another machine, has been closed, or that the system tells nothing of.
var errUnknown = errors.New("the connection's other end belongs to no known user")
