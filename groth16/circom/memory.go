package circom

import (
	"cmp"

	"github.com/provegraph/provegraph/groth16"
)

// ParseKey is [OpenKey] for a .zkey in memory, which errors call name. The
// key's queries view data, so it must not change while the key is in use.
func ParseKey(name string, data []byte) (*groth16.ProvingKey, error) {
	key, err := parseKey(data)
	if err != nil {
		return nil, inputError(name, err)
	}
	return key, nil
}

// CountPublic returns how many public signals a .zkey in memory has. It reads
// only the header.
func CountPublic(name string, data []byte) (int, error) {
	if ark := newArkReader(data); ark != nil {
		ark.bytes(ark.size(groth16.G1) + 3*ark.size(groth16.G2))
		if n := ark.count(ark.size(groth16.G1)); n > 0 {
			return n - 1, nil
		}
		return 0, inputError(name, errArkShort)
	}
	bodies, err := zkeyFormat.split(data)
	if err == nil {
		err = cmp.Or(zkeyFormat.require(bodies, zkeyProtocol), checkProtocol(bodies[zkeyProtocol]), zkeyFormat.require(bodies, zkeyHeader))
	}
	if err != nil {
		return 0, inputError(name, err)
	}
	key, err := parseKeyHeader(bodies[zkeyHeader])
	if err != nil {
		return 0, inputError(name, err)
	}
	return key.Public, nil
}
