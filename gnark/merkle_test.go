package gnark

import (
	"math/big"
	"math/rand/v2"

	"github.com/consensys/gnark/frontend"
)

// poseidon has the shape of that hash, with constants of its own.
type poseidon struct {
	modulus   *big.Int
	matrix    [][]*big.Int
	constants [][]*big.Int // for each round
}

const fullRounds, partialRounds = 8, 57

func newPoseidon(modulus *big.Int, width int) *poseidon {
	p := &poseidon{modulus: modulus, matrix: make([][]*big.Int, width), constants: make([][]*big.Int, fullRounds+partialRounds)}
	inverse := func(n int) *big.Int { return new(big.Int).ModInverse(big.NewInt(int64(n)), modulus) }
	for j := range width {
		for i := range p.matrix {
			p.matrix[i] = append(p.matrix[i], inverse(i+j+width))
		}
		for round := range p.constants {
			p.constants[round] = append(p.constants[round], inverse(1000+round*width+j))
		}
	}
	return p
}

// arithmetic is a circuit's, or that of plain numbers.
type arithmetic interface {
	Add(x, y frontend.Variable, _ ...frontend.Variable) frontend.Variable
	Mul(x, y frontend.Variable, _ ...frontend.Variable) frontend.Variable
}

func (p *poseidon) Add(x, y frontend.Variable, _ ...frontend.Variable) frontend.Variable {
	return new(big.Int).Add(x.(*big.Int), y.(*big.Int))
}

func (p *poseidon) Mul(x, y frontend.Variable, _ ...frontend.Variable) frontend.Variable {
	z := new(big.Int).Mul(x.(*big.Int), y.(*big.Int))
	return z.Mod(z, p.modulus)
}

func (p *poseidon) hash(api arithmetic, x, y frontend.Variable) frontend.Variable {
	state := []frontend.Variable{x, y}
	for len(state) < len(p.matrix) {
		state = append(state, new(big.Int))
	}
	for round, constants := range p.constants {
		for i := range state {
			state[i] = api.Add(state[i], constants[i])
			if i == 0 || round < fullRounds/2 || round >= fullRounds/2+partialRounds {
				square := api.Mul(state[i], state[i])
				state[i] = api.Mul(api.Mul(square, square), state[i])
			}
		}
		mixed := make([]frontend.Variable, len(state))
		for i, row := range p.matrix {
			mixed[i] = new(big.Int)
			for j, k := range row {
				mixed[i] = api.Add(mixed[i], api.Mul(state[j], k))
			}
		}
		state = mixed
	}
	return api.Mul(state[0], big.NewInt(1))
}

// rollup changes leaves of a Merkle tree one after another.
type rollup struct {
	Before, After frontend.Variable `gnark:",public"`
	Updates       []update

	poseidon *poseidon
}

type update struct {
	Index, Old, New frontend.Variable
	Siblings        []frontend.Variable
}

func (c *rollup) Define(api frontend.API) error {
	root := c.Before
	for _, u := range c.Updates {
		bits := api.ToBinary(u.Index, len(u.Siblings))
		rootOver := func(node frontend.Variable) frontend.Variable {
			for i, sibling := range u.Siblings {
				node = c.poseidon.hash(api, api.Select(bits[i], sibling, node), api.Select(bits[i], node, sibling))
			}
			return node
		}
		api.AssertIsEqual(rootOver(u.Old), root)
		root = rootOver(u.New)
	}
	api.AssertIsEqual(root, c.After)
	return nil
}

// newRollup returns the circuit and a good assignment.
func newRollup(modulus *big.Int, width, depth, updates int) (circuit, assignment *rollup) {
	p := newPoseidon(modulus, width)
	empty := []frontend.Variable{new(big.Int)}
	for level := range depth {
		empty = append(empty, p.hash(p, empty[level], empty[level]))
	}
	changed := map[[2]int]frontend.Variable{}
	node := func(level, index int) frontend.Variable {
		if v, ok := changed[[2]int{level, index}]; ok {
			return v
		}
		return empty[level]
	}
	circuit, assignment = &rollup{poseidon: p}, &rollup{Before: node(depth, 0)}
	random := rand.New(rand.NewPCG(1, 2))
	for range updates {
		index := random.IntN(1 << depth)
		u := update{Index: index, Old: node(0, index), New: big.NewInt(random.Int64())}
		changed[[2]int{0, index}] = u.New
		for level := range depth {
			u.Siblings = append(u.Siblings, node(level, index^1))
			changed[[2]int{level + 1, index / 2}] = p.hash(p, node(level, index&^1), node(level, index|1))
			index /= 2
		}
		circuit.Updates = append(circuit.Updates, update{Siblings: make([]frontend.Variable, depth)})
		assignment.Updates = append(assignment.Updates, u)
	}
	assignment.After = node(depth, 0)
	return circuit, assignment
}
