// Package process holds the device and the keys that the one-line Prove of each proof system shares with the whole process.
package process

import (
	"cmp"
	"io"
	"os"
	"runtime"
	"sync"
	"weak"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/pipelines"
)

var started struct {
	sync.Mutex
	graphs *family.Graphs // nil until they have started
}

// Graphs returns those with the settings of the PROVEGRAPH_ variables. They keep their device until the process ends.
func Graphs() (*family.Graphs, error) {
	started.Lock()
	defer started.Unlock()
	if started.graphs != nil {
		return started.graphs, nil
	}
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	if err == nil {
		started.graphs, err = family.Start(config)
	}
	return started.graphs, err
}

// A Key is a pointer to a loaded one.
type Key interface {
	comparable
	io.Closer
}

// Keys keeps a loaded key for as long as the caller's own is reachable. The zero value is ready.
type Keys[K Key] struct {
	mu     sync.Mutex
	places map[weak.Pointer[uint64]]*place[K]
}

// place has a lock of its own, so that loading one key holds up no other.
type place[K Key] struct {
	mu  sync.Mutex
	key K // nil until one has loaded
}

// Get calls renew with the key that is kept for an address inside the caller's key, or with nil. It keeps the result unless that is nil.
func (k *Keys[K]) Get(anchor *uint64, renew func(old K) (K, error)) (K, error) {
	at := k.placeOf(anchor)
	at.mu.Lock()
	defer at.mu.Unlock()
	key, err := renew(at.key)
	at.key = cmp.Or(key, at.key)
	return key, err
}

func (k *Keys[K]) placeOf(anchor *uint64) *place[K] {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.places == nil {
		k.places = map[weak.Pointer[uint64]]*place[K]{}
	}
	id := weak.Make(anchor)
	if k.places[id] == nil {
		k.places[id] = new(place[K])
		runtime.AddCleanup(anchor, k.drop, id)
	}
	return k.places[id]
}

// drop frees a key that nobody can prove with any more, so it does not block.
func (k *Keys[K]) drop(id weak.Pointer[uint64]) {
	k.mu.Lock()
	at := k.places[id]
	delete(k.places, id)
	k.mu.Unlock()
	at.mu.Lock()
	defer at.mu.Unlock()
	var none K
	if at.key != none {
		_ = at.key.Close() // there is no caller to tell
	}
}
