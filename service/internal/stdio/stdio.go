// Package stdio proves for one parent process, which sends a JSON request on each line and
// gets a response on each line, in any order. docs/clients.md describes the messages.
package stdio

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	circomfile "github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stage"
)

type response struct {
	ID       int64  `json:"id"`
	Proof    string `json:"proofJson,omitempty"`
	Public   string `json:"publicJson,omitempty"`
	Valid    bool   `json:"valid,omitempty"`
	Path     string `json:"path,omitempty"`
	Data     []byte `json:"data,omitempty"`
	Calldata string `json:"calldata,omitempty"`
	// Fault is "input", "witness" or "machine" if the request failed.
	Fault   string `json:"fault,omitempty"`
	Message string `json:"message,omitempty"`
}

// A Server is used for one call of Serve.
type Server struct {
	// Engine starts the device, which a parent that only verifies never needs. Its result is the caller's to close.
	Engine func() (*engine.Engine, error)
	Family circom.Family

	slots *semaphore.Weighted // bound the open files

	mu      sync.Mutex
	digests map[string]string // of each key's path, when it was last used
	dir     string            // of stored files, or empty
}

// Serve answers requests until in or ctx ends, and then cancels those that are still running.
// It returns an error if any request was unreadable.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	const mostAtOnce = 512
	s.slots, s.digests = semaphore.NewWeighted(mostAtOnce), map[string]string{}
	var calls sync.WaitGroup
	var writing sync.Mutex
	var running sync.Map // of *context.CancelFunc, by id
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		calls.Wait()
		_ = os.RemoveAll(s.dir) // which holds no secret
	}()
	requests, responses := json.NewDecoder(in), json.NewEncoder(out)
	respond := func(call context.Context, id int64, answer response, err error) {
		answer.ID = id
		if err != nil {
			answer.Fault, answer.Message = explain(err)
		}
		writing.Lock()
		defer writing.Unlock()
		if call.Err() == nil && responses.Encode(answer) != nil {
			stop()
		}
	}
	var refused error
	parts := map[int64][]byte{} // the starts of some requests' data
	for {
		r, err := inputfile.Await(ctx, func() (request, error) { return readRequest(requests) })
		switch {
		case err == io.EOF || ctx.Err() != nil: // the parent has gone
			return refused
		case err != nil:
			return &groth16.InputError{Path: "standard input", Err: err}
		case r.fault != nil:
			respond(ctx, r.id, response{}, &groth16.InputError{Err: r.fault})
			refused = &groth16.InputError{Path: "standard input", Err: fmt.Errorf("request %d: %w", r.id, r.fault)}
			continue
		}
		if before, ok := parts[r.id]; ok {
			r.Data = append(before, r.Data...)
			delete(parts, r.id)
		}
		if r.Method == "part" {
			parts[r.id] = r.Data
			continue
		}
		if r.Method == "cancel" {
			if cancel, ok := running.Load(r.id); ok {
				(*cancel.(*context.CancelFunc))()
			}
			continue
		}
		call, cancel := context.WithCancel(ctx)
		running.Store(r.id, &cancel)
		calls.Go(func() {
			defer cancel()
			defer running.CompareAndDelete(r.id, &cancel) // a new request may have the id by then
			answer, err := s.answer(call, r)
			respond(call, r.id, answer, err)
		})
	}
}

func (s *Server) answer(ctx context.Context, r request) (response, error) {
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return response{}, err
	}
	defer s.slots.Release(1)
	switch r.Method {
	case "prove":
		return s.prove(ctx, r)
	case "witness":
		return s.witness(ctx, r)
	case "calldata":
		text, err := circomfile.CalldataOf([]byte(r.Public), []byte(r.Proof))
		return response{Calldata: text}, err
	case "store":
		return s.store(r.Data)
	}
	err := circomfile.VerifyJSON([]byte(r.VerificationKey), []byte(r.Public), []byte(r.Proof))
	if circomfile.IsRejection(err) {
		return response{Message: err.Error()}, nil
	}
	return response{Valid: err == nil}, err
}

func (s *Server) prove(ctx context.Context, r request) (response, error) {
	key, err := keys.AtPaths(s.Family, r.Key, r.Calculator)
	if err != nil {
		return response{}, err
	}
	e, err := s.Engine()
	if err != nil {
		return response{}, err
	}
	if old := s.replace(key); old != "" {
		_ = e.Evict(ctx, old) // its fate does not concern this proof
	}
	attempt := func() (*api.Proof, error) {
		input := family.Input{Reader: bytes.NewReader(r.Data), Size: int64(len(r.Data)), Calculator: key.Calculator}
		if r.Path != "" {
			file, size, err := inputfile.Open(r.Path)
			if err != nil {
				return nil, &groth16.InputError{Path: r.Path, Err: err}
			}
			defer func() { _ = file.Close() }()
			input.Reader, input.Size = file, size
		}
		return e.Prove(stage.WithLabels(ctx, stage.Labels{Job: fmt.Sprint(r.id), Key: r.Key, Input: r.Path}), key, input, stage.Normal)
	}
	proof, err := attempt()
	if errors.Is(err, blame.ErrUnconfirmed) || errors.Is(err, engine.ErrMadeRoom) {
		proof, err = attempt()
	}
	return response{Proof: proof.GetProofJson(), Public: proof.GetPublicJson()}, err
}

// replace returns the digest of the key that had this one's path before, or "".
func (s *Server) replace(key keys.Key) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.digests[key.Name]
	s.digests[key.Name] = key.Digest
	if old == key.Digest {
		return ""
	}
	return old
}

// store gives a path to a key or a calculator that the parent has only in memory.
func (s *Server) store(data []byte) (_ response, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind := inputfile.Describe(data); kind != inputfile.Key && kind != inputfile.Wasm && kind != inputfile.Graph && !circomfile.IsArkworksKey(data) {
		return response{}, &groth16.InputError{Err: inputfile.WrongKind(data, "a proving key or a calculator")} // a witness must not reach the disk
	}
	if _, missing := os.Stat(s.dir); missing != nil { // it is not made yet, or a cleaner has removed it
		if s.dir, err = os.MkdirTemp("", "provegraph-"); err != nil {
			return response{}, err
		}
	}
	path := filepath.Join(s.dir, rand.Text())
	return response{Path: path}, os.WriteFile(path, data, 0o600)
}

func explain(err error) (fault, message string) {
	switch reason, message := engine.Explain(err); reason {
	case api.Reason_REASON_UNSATISFIED:
		return "witness", message
	case api.Reason_REASON_BAD_KEY:
		return "input", message
	case api.Reason_REASON_BAD_INPUT:
		e, _ := errors.AsType[*groth16.InputError](err)
		return "input", e.Error() // with the path, which is the parent's own
	}
	return "machine", err.Error()
}
