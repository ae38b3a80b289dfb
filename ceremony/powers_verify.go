package ceremony

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
)

// VerifyPowers checks that each contribution to a .ptau builds on the one before, that its lists are the powers which
// the last one made, and that its Lagrange bases follow from those. It refuses a file with no contribution.
func (r *Runner) VerifyPowers(ctx context.Context, path string) (report Report, _ error) {
	err := r.withPowers(ctx, path, func(j *job, p *circom.Powers) error {
		if len(p.Records) == 0 {
			return invalid(p.File, "it has no contribution, so anyone can forge proofs for a key that is made from it")
		}
		if !p.Prepared {
			report.Warning = "the file is not prepared for a key: run `powersoftau prepare phase2` after the last contribution"
		} else if err := checkPreparable(p); err != nil {
			return err
		}
		start, err := j.start(p)
		if err != nil {
			return err
		}
		report.Hash = start.NextChallenge
		before, last := &start, &start
		for i := range p.Records {
			before, last = last, &p.Records[i]
			response, err := j.checkPowersRecord(before, last, p.CeremonyPower)
			if err != nil {
				return cmp.Or(context.Cause(ctx), invalid(p.File, "contribution %d: %v", i+1, err))
			}
			report.Contributions = append(report.Contributions, describe(last.Origin, response, last.NextChallenge))
		}
		report.warnOfBeacons()
		return j.checkLists(p, before, report.Contributions[len(p.Records)-1].Hash)
	})
	return report, err
}

// checkPowersRecord returns the hash of the record's response.
func (j *job) checkPowersRecord(before, record *circom.PowersRecord, power int) (response Hash, _ error) {
	if err := j.checkStep(before, record); err != nil {
		return response, err
	}
	if record.Beacon != nil {
		stream, err := j.secrets(record.Origin, "")
		if err != nil {
			return response, err
		}
		if _, proofs := j.drawPowers(stream, before.NextChallenge); proofs != record.Proofs {
			return response, errNotTheBeacon
		}
	}
	length := len(Hash{})
	for i, n := range circom.PowersLens(power) {
		length += n * j.curve.PointSize(circom.PowersGroups[i]) / 2
	}
	partial, ok := resume(record.Partial, uint64(length))
	if !ok {
		return response, errors.New("its partial hash has taken the wrong number of bytes")
	}
	return responseOf(partial, record), nil
}

var errNotTheBeacon = errors.New("its secrets are not those of its beacon")

// checkStep checks that the contributor knew the secrets by which the record's points differ from those before.
func (j *job) checkStep(before, record *circom.PowersRecord) error {
	names := [...]string{tau: "tau", alpha: "alpha", beta: "beta"}
	if err := checkPoints(record.After[:]...); err != nil {
		return err
	}
	for x, proof := range record.Proofs {
		if err := checkPoints(proof.S, proof.SX, proof.SPX); err != nil {
			return err
		}
		sp := j.pointFor(bindPowers(x, before.NextChallenge)(proof.S, proof.SX))
		if !sameRatio(proof.S, proof.SX, sp, proof.SPX) {
			return fmt.Errorf("its proof of %s does not hold for the challenge before it", names[x])
		}
		for i, from := range before.After {
			to := record.After[i]
			if secretOf[i] != x {
				continue
			}
			if g := to.Group(); g == curve.G1 && !sameRatio(from, to, sp, proof.SPX) || g == curve.G2 && !sameRatio(proof.S, proof.SX, from, to) {
				return fmt.Errorf("its %s in %v does not build on the one before it", names[x], g)
			}
		}
	}
	return nil
}

// checkLists checks all the points against the last record, whose response is given.
func (j *job) checkLists(p *circom.Powers, before *circom.PowersRecord, response Hash) error {
	last, truncated := &p.Records[len(p.Records)-1], p.Power != p.CeremonyPower
	partial, next := newHash(before.NextChallenge[:]), newHash(response[:])
	a, err := j.audit(p, "verifying the powers", func(points *pieces.Points) {
		points.InGroup()
		if !truncated {
			points.Hash(partial, compressed)
			points.Hash(next, whole)
		}
	}, func(points *pieces.Points) { points.InGroup() })
	if err != nil {
		return err
	}
	if err := cmp.Or(a.checkPowers(last), a.checkBases()); err != nil || truncated {
		return err
	}
	if responseOf(partial, last) != response {
		return invalid(p.File, "contribution %d: its partial hash is not that of the file's points", len(p.Records))
	}
	if sumOf(next) != last.NextChallenge {
		return invalid(p.File, "contribution %d: its next challenge is not the hash of the file's points", len(p.Records))
	}
	return nil
}
