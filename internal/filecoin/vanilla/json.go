package vanilla

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/go-json-experiment/json"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// These types mirror the JSON of the first phase's output.
type (
	nameJSON struct {
		Registered string `json:"registered_proof"`
	}
	sealJSON struct {
		nameJSON
		// Proofs has one entry, under the name of the sector size's first version.
		Proofs    map[string][][]challengeJSON `json:"vanilla_proofs"`
		CommR     *element                     `json:"comm_r"`
		CommD     *element                     `json:"comm_d"`
		ReplicaID *element                     `json:"replica_id"`
		Seed      *rawBytes                    `json:"seed"`
		Ticket    *rawBytes                    `json:"ticket"`
	}
	challengeJSON struct {
		Data    pathJSON `json:"comm_d_proofs"`
		Replica pathJSON `json:"comm_r_last_proof"`
		Columns struct {
			Own      columnJSON   `json:"c_x"`
			DRG      []columnJSON `json:"drg_parents"`
			Expander []columnJSON `json:"exp_parents"`
		} `json:"replica_column_proofs"`
		// These repeat the parents' labels. The circuit does not use them, so they are only written.
		Labeling []labelingJSON `json:"labeling_proofs"`
		Encoding labelingJSON   `json:"encoding_proof"`
	}
	columnJSON struct {
		Column struct {
			Index  uint64    `json:"index"`
			Labels []element `json:"rows"`
			Marker *struct{} `json:"_h"`
		} `json:"column"`
		Path pathJSON `json:"inclusion_proof"`
	}
	labelingJSON struct {
		Parents []element `json:"parents"`
		Layer   int       `json:"layer_index"`
		Node    uint64    `json:"node"`
	}
	// pathJSON has one of its three forms. Curio writes null for the others.
	pathJSON struct {
		Data struct {
			Single *formJSON `json:",omitzero"`
			Sub    *formJSON `json:",omitzero"`
			Top    *formJSON `json:",omitzero"`
		} `json:"data"`
	}
	formJSON struct {
		Root  element     `json:"root"`
		Leaf  element     `json:"leaf"`
		Whole *levelsJSON `json:"path,omitzero"`
		Base  *levelsJSON `json:"base_proof,omitzero"`
		Sub   *levelsJSON `json:"sub_proof,omitzero"`
		Top   *levelsJSON `json:"top_proof,omitzero"`
	}
	levelsJSON struct {
		Levels []level `json:"path"`
	}
)

func (*labelingJSON) UnmarshalJSON([]byte) error { return nil }

// ReadSeal reads the output of a PoRep's first phase. Its errors quote nothing of the proof.
func ReadSeal(text []byte) (*Proof, error) {
	// Three bytes of text can stand for a whole challenge in memory. The largest proof has
	// under 100,000 objects, so of a text with far more only the name is decoded.
	const mostObjects = 1 << 18
	var s sealJSON
	var err error
	tooMany := bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("null")) > mostObjects
	if tooMany {
		err = json.Unmarshal(text, &s.nameJSON)
	} else {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return nil, explain(err)
	}
	registered, err := sector.RegisterSeal(s.Registered)
	if err != nil {
		return nil, fmt.Errorf("registered_proof: %w", err)
	}
	if tooMany {
		return nil, errors.New("it has more objects than a vanilla proof of any size")
	}
	if s.CommR == nil || s.CommD == nil || s.ReplicaID == nil || s.Seed == nil || s.Ticket == nil {
		return nil, errors.New("it lacks one of comm_r, comm_d, replica_id, seed and ticket")
	}
	p := &Proof{Registered: registered, Seal: Seal{
		ReplicaID: fr.Element(*s.ReplicaID), CommD: fr.Element(*s.CommD), CommR: fr.Element(*s.CommR), Seed: *s.Seed, Ticket: *s.Ticket,
	}}
	partitions := s.Proofs[p.proofsName()]
	if err := wantCount("partitions for "+p.proofsName(), len(partitions), p.Partitions()); err != nil {
		return nil, fmt.Errorf("vanilla_proofs: %w", err)
	}
	for k, partition := range partitions {
		if err := wantCount("challenges", len(partition), p.Parts()); err != nil {
			return nil, fmt.Errorf("partition %d: %w", k, err)
		}
		challenges := make([]SealChallenge, len(partition))
		for i := range partition {
			if challenges[i], err = partition[i].read(p.Size); err != nil {
				return nil, fmt.Errorf("partition %d, challenge %d: %w", k, i, err)
			}
		}
		p.Seal.Partitions = append(p.Seal.Partitions, challenges)
	}
	return p, nil
}

func (p *Proof) proofsName() string { return fmt.Sprintf("StackedDrg%vV1", p.Size) }

// explain says where the decoder failed, without the value that it would quote.
func explain(err error) error {
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return errors.New("it is not valid JSON, or has a name twice in one object")
	case errors.Is(err, errNotBytes) || errors.Is(err, errNotInField):
		return fmt.Errorf("at %.200s: %w", e.JSONPointer, e.Err)
	}
	return fmt.Errorf("at %.200s: the value is not of the expected type", cmp.Or(e.JSONPointer, "/"))
}

func (c *challengeJSON) read(size sector.Size) (out SealChallenge, err error) {
	if out.Data, err = c.Data.read(dataShape(size)); err != nil {
		return out, fmt.Errorf("comm_d_proofs: %w", err)
	}
	if out.Replica, err = c.Replica.read(replicaShape(size)); err != nil {
		return out, fmt.Errorf("comm_r_last_proof: %w", err)
	}
	if err := cmp.Or(
		wantCount("drg_parents", len(c.Columns.DRG), sector.DRGParents), wantCount("exp_parents", len(c.Columns.Expander), sector.ExpanderParents),
	); err != nil {
		return out, err
	}
	var columns []Column
	for _, column := range slices.Concat([]columnJSON{c.Columns.Own}, c.Columns.DRG, c.Columns.Expander) {
		path, err := column.Path.read(replicaShape(size))
		if err := cmp.Or(err, wantCount("rows in a column", len(column.Column.Labels), size.Layers())); err != nil {
			return out, fmt.Errorf("replica_column_proofs: %w", err)
		}
		labels := make([]fr.Element, size.Layers())
		for i, label := range column.Column.Labels {
			labels[i] = fr.Element(label)
		}
		columns = append(columns, Column{labels, path})
	}
	out.Column, out.Parents = columns[0], columns[1:]
	return out, nil
}

func (p *pathJSON) read(shape treeShape) (Path, error) {
	form := cmp.Or(p.Data.Single, p.Data.Sub, p.Data.Top)
	if form == nil {
		return Path{}, errors.New("a path is missing")
	}
	var parts [][]level
	for _, part := range []*levelsJSON{form.Whole, form.Base, form.Sub, form.Top} {
		if part != nil {
			parts = append(parts, part.Levels)
		}
	}
	return shape.join(form.Root, form.Leaf, parts...)
}

// WriteSeal undoes [ReadSeal].
func WriteSeal(p *Proof) ([]byte, error) {
	var partitions [][]challengeJSON
	for _, partition := range p.Seal.Partitions {
		challenges := make([]challengeJSON, len(partition))
		for i, c := range partition {
			challenges[i] = writeChallenge(c, p.Size)
		}
		partitions = append(partitions, challenges)
	}
	s := &p.Seal
	return json.Marshal(sealJSON{
		nameJSON: nameJSON{p.SealName()}, Proofs: map[string][][]challengeJSON{p.proofsName(): partitions},
		CommR: (*element)(&s.CommR), CommD: (*element)(&s.CommD), ReplicaID: (*element)(&s.ReplicaID), Seed: (*rawBytes)(&s.Seed), Ticket: (*rawBytes)(&s.Ticket),
	})
}

func writeChallenge(c SealChallenge, size sector.Size) (out challengeJSON) {
	out.Data, out.Replica = writePath(c.Data, dataShape(size)), writePath(c.Replica, replicaShape(size))
	var columns []columnJSON
	var parents [][]fr.Element
	for _, column := range slices.Concat(c.Parents, []Column{c.Column}) {
		written := columnJSON{Path: writePath(column.Path, replicaShape(size))}
		written.Column.Index, written.Column.Labels = column.Path.Index, elements(column.Labels)
		columns, parents = append(columns, written), append(parents, column.Labels)
	}
	out.Columns.DRG, out.Columns.Expander, out.Columns.Own = columns[:sector.DRGParents], columns[sector.DRGParents:len(c.Parents)], columns[len(c.Parents)]
	for layer := range size.Layers() {
		out.Encoding = labelingJSON{elements(sector.LabelInputs(layer, parents[:len(c.Parents)])), layer + 1, c.Column.Path.Index}
		out.Labeling = append(out.Labeling, out.Encoding)
	}
	return out
}

func writePath(p Path, shape treeShape) (out pathJSON) {
	form, parts := &formJSON{Root: element(p.Root), Leaf: element(p.Leaf)}, shape.split(p)
	switch shape.upper {
	case 0:
		out.Data.Single, form.Whole = form, &levelsJSON{parts[0]}
	case 1:
		out.Data.Sub, form.Base, form.Sub = form, &levelsJSON{parts[0]}, &levelsJSON{parts[1]}
	default:
		out.Data.Top, form.Base, form.Sub, form.Top = form, &levelsJSON{parts[0]}, &levelsJSON{parts[1]}, &levelsJSON{parts[2]}
	}
	return out
}
