package peer

import (
	"encoding/binary"
	"net"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// User returns the id of the user who opened the socket at the remote address.
func User(local, remote *net.TCPAddr) (int, error) {
	if user, err := ask(local, remote); err == nil {
		return user, nil
	}
	return search(local, remote)
}

// socketID is the kernel's inet_diag_sockid.
type socketID struct {
	Port, PeerPort       [2]byte
	Address, PeerAddress [16]byte
	Interface            uint32
	Cookie               uint64
}

// ask has the kernel look up one socket, as sock_diag(7) describes.
func ask(local, remote *net.TCPAddr) (int, error) {
	request := struct {
		Header           unix.NlMsghdr
		Family, Protocol uint8
		_                [6]byte
		ID               socketID
	}{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: 1<<64 - 1}}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	from, to := remote.IP, local.IP
	if from.To4() != nil {
		request.Family, from, to = unix.AF_INET, from.To4(), to.To4()
	}
	copy(request.ID.Address[:], from)
	copy(request.ID.PeerAddress[:], to)
	binary.BigEndian.PutUint16(request.ID.Port[:], uint16(remote.Port))
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], uint16(local.Port))

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(fd) }()
	message, _ := binary.Append(nil, binary.NativeEndian, request) // it has a fixed size
	if _, err := unix.Write(fd, message); err != nil {
		return 0, err
	}
	message = make([]byte, 1024)
	if _, err := unix.Read(fd, message); err != nil { // the kernel answers during the write
		return 0, err
	}
	var answer struct {
		Header      unix.NlMsghdr
		_           [4]byte
		ID          socketID
		_           [12]byte
		User, Inode uint32
	}
	_, _ = binary.Decode(message, binary.NativeEndian, &answer) // the buffer is long enough
	// The kernel offers a listener in place of a socket that is gone, and may call a closed one root's.
	if answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY || answer.ID.PeerPort != request.ID.PeerPort || answer.Inode == 0 {
		return 0, errUnknown
	}
	return int(answer.User), nil
}

// search reads the list of all sockets. That takes milliseconds, but some sandboxes offer nothing else.
func search(local, remote *net.TCPAddr) (int, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	for _, list := range []func() (procfs.NetTCP, error){fs.NetTCP, fs.NetTCP6} { //nolint:staticcheck // in favour of netlink, which has just failed
		sockets, err := list()
		if err != nil {
			return 0, err
		}
		for _, s := range sockets {
			if s.Inode != 0 && s.LocalAddr.Equal(remote.IP) && int(s.LocalPort) == remote.Port && s.RemAddr.Equal(local.IP) && int(s.RemPort) == local.Port {
				return int(s.UID), nil
			}
		}
	}
	return 0, errUnknown
}
