package pipelines

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/provegraph/provegraph/gpu/prepared"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages"
)

// A key is prepared as it loads if its domain is within these bounds, and so many proofs are
// expected. A smaller key gains nothing, and a larger one would take many seconds.
const leastPrepared, mostPrepared, proofsToPay = 1 << 14, 1 << 19, 2000

func (p *Prover) logger() *slog.Logger { return cmp.Or(p.runner.options.logger, slog.Default()) }

// preparedFor returns the key's prepared points, from its file or newly made, or else nil.
func (p *Prover) preparedFor(ctx context.Context, key *groth16.ProvingKey) (*prepared.Points, error) {
	backend, path, expected := p.Backend(), keyPath(key), p.runner.options.proofs
	hasFile := false
	if path != "" {
		_, err := os.Stat(prepared.PathOf(path))
		hasFile = !errors.Is(err, fs.ErrNotExist)
	}
	mayPay := backend.OnCard() && (expected == 0 || expected >= proofsToPay)
	if !hasFile && !mayPay {
		return nil, nil // without the check below, which reads all of the matrices
	}
	if inputfile.Guard(key.Validate) != nil {
		return nil, nil // loading it says what is wrong
	}
	n := key.Domain.Size()
	if hasFile {
		points, err := prepared.Open(ctx, prepared.PathOf(path), key)
		switch {
		case err == nil && (backend.OnCard() || points.H.Len() == n):
			return points, nil
		case err == nil: // a second point for each row pays only on a card
			return nil, points.Close()
		case ctx.Err() != nil:
			return nil, err
		case !errors.Is(err, fs.ErrNotExist):
			p.logger().Warn("proving without the prepared points, which provegraph prepare makes anew", "error", err)
		}
	}
	if !mayPay || n < leastPrepared || !prepared.Pays(key) {
		return nil, nil
	}
	var points *prepared.Points
	var err error
	if prepared.HasLogs(key) {
		points, err = prepared.FromLogs(ctx, backend.Base(), key)
	} else if n <= mostPrepared {
		points, err = prepared.Make(ctx, backend.Base(), key, prepared.Options{})
	}
	if errors.Is(err, graph.ErrNeverFits) {
		return nil, nil
	}
	return points, err
}

// trust says how far a key's prepared points are relied on. A good proof confirms nothing, since
// points that were made with the wrong C matrix may be right for some witnesses.
type trust struct {
	unchecked bool
	lost      atomic.Bool
}

func (t *trust) isLost() bool { return t != nil && t.lost.Load() }

// submitPrepared is [Prover.submit], but before it blames a witness, it tries that without
// the prepared points. A witness that cannot be read twice does without unchecked ones from the start.
func (p *Prover) submitPrepared(ctx context.Context, key *Key, j job) ([]stages.Result, error) {
	if key.trust != nil && key.trust.unchecked {
		_, repeatable := repeat(j.partitions)
		for i := range j.partitions {
			j.partitions[i].Shortcuts.Prepared = j.partitions[i].Shortcuts.Prepared && repeatable
		}
	}
	results, err := p.submit(ctx, key, j)
	if key.trust == nil || len(j.partitions) == 0 || !j.partitions[0].Shortcuts.Prepared {
		return results, err
	}
	if !errors.Is(err, groth16.ErrInvalidProof) {
		return results, err
	}
	again, repeatable := repeat(j.partitions)
	if !repeatable {
		return nil, err
	}
	for i := range again {
		again[i].Shortcuts.Prepared = false
	}
	if results, err = p.submit(ctx, key, job{again, j.options}); err == nil && !key.trust.lost.Swap(true) {
		p.logger().Warn("the prepared points give wrong proofs, and are no longer used: they are damaged or were made from another circuit, "+
			"so run provegraph prepare again", "key", keyName(ctx, key.Groth16()))
	}
	return results, err
}
