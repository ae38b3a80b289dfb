package peer

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAnOpenSocketHasAUser(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			l, err := net.Listen("tcp", address)
			if err != nil {
				t.Skip(err)
			}
			defer func() { _ = l.Close() }()
			conn, err := net.Dial("tcp", l.Addr().String())
			require.NoError(t, err)
			server, caller := l.Addr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
			for _, find := range []func(local, remote *net.TCPAddr) (int, error){User, search} {
				user, err := find(server, caller)
				require.NoError(t, err)
				assert.Equal(t, os.Geteuid(), user)
			}

			_, err = User(&net.TCPAddr{IP: server.IP, Port: 1}, server)
			assert.Error(t, err, "a listener is no caller")
			require.NoError(t, conn.Close())
			_, err = User(server, caller)
			assert.Error(t, err)
		})
	}
}
