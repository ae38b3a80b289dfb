package front

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUploadsThatHaveArrivedLeaveTheirPlaces(t *testing.T) {
	in := &intake{maxBytes: 1 << 30, uploads: map[*upload]struct{}{}}
	var waiting []*upload
	for range 2 * maxUploads {
		u, err := in.admit(nil)
		require.NoError(t, err)
		_, err = u.read(func() (int, error) { return 1, nil })
		require.NoError(t, err)
		u.arrived()
		waiting = append(waiting, u)
	}
	assert.EqualValues(t, len(waiting), in.held)
	for _, u := range waiting {
		u.end()
	}
	assert.Zero(t, in.held)
}
