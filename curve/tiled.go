package curve

// TiledMatrix is a sparse matrix that is made of a few small ones, each placed many
// times. A circuit that repeats one gadget has such matrices, and they can take a
// small fraction of the memory of a [Matrix].
type TiledMatrix struct {
	// Values holds the distinct coefficients, each times R squared as in a [Matrix].
	Values []Scalar
	// Tiles fill the matrix from its first row down, in order. All the placements
	// of one tile come before those of the next.
	Tiles []Tile
}

// Tile is a small matrix in compressed sparse row form, and the places where it stands.
type Tile struct {
	// Row i has the entries from Offsets[i] up to Offsets[i+1]. Entries in the same
	// place add up.
	Offsets []uint32
	// Each entry has a column of the tile, and an index into [TiledMatrix.Values].
	Columns, Values []uint32
	Placements      []Placement
}

// Placement maps a tile's columns to those of the whole matrix. Column c of the tile
// is Ports[c] if there is one, and otherwise First + c - len(Ports). All the
// placements of a tile have the same number of ports.
type Placement struct {
	Ports []uint32
	First int
}

// Column returns the column of the whole matrix for column c of the tile.
func (p Placement) Column(c uint32) int {
	if int(c) < len(p.Ports) {
		return int(p.Ports[c])
	}
	return p.First + int(c) - len(p.Ports)
}

// Rows returns the number of rows of one placement.
func (t *Tile) Rows() int { return max(len(t.Offsets)-1, 0) }

// Rows returns the number of rows.
func (m *TiledMatrix) Rows() (rows int) {
	for i := range m.Tiles {
		rows += m.Tiles[i].Rows() * len(m.Tiles[i].Placements)
	}
	return rows
}
