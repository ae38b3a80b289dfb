package sector

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// KeyName returns the official name of the circuit's key files, without their extension.
// It ends with a hash of the settings, in the words that the Rust crates give them.
func (c Circuit) KeyName() string {
	tree := "merkletree-poseidon_hasher-" + []string{"8-0-0", "8-0-0", "8-0-0", "8-8-0", "8-8-2"}[slices.Index(Sizes, c.Size)]
	prefix, settings := "proof-of-spacetime-fallback-"+tree, ""
	switch c.Kind {
	case PoRep:
		prefix = "stacked-proof-of-replication-" + tree + "-sha256_hasher"
		settings = fmt.Sprintf("layered_drgporep::PublicParams{ graph: stacked_graph::StackedGraph{expansion_degree: %d base_graph: "+
			"drgraph::BucketGraph{size: %d; degree: %d; hasher: poseidon_hasher} }, challenges: LayerChallenges { layers: %d, max_count: %d }, tree: %s }",
			ExpanderParents, c.Size.Nodes(), DRGParents, c.Size.Layers(), c.Parts(), tree)
	case Snap:
		prefix, settings = "empty-sector-update-"+tree, fmt.Sprintf("empty_sector_update::PublicParams{ sector_nodes: %d }", c.Size.Nodes())
	default:
		challenges := map[Kind]int{Window: WindowChallenges, Winning: 1}[c.Kind]
		settings = fmt.Sprintf("FallbackPoSt::PublicParams{sector_size: %d, challenge_count: %d, sector_count: %d}", uint64(c.Size), challenges, c.Parts())
	}
	return fmt.Sprintf("v28-%s-%x", prefix, sha256.Sum256([]byte(settings)))
}

// OfficialDigest identifies the network's verifying key for the circuit. It is the first
// 16 bytes of the file's BLAKE2b-512, in hexadecimal, as Filecoin publishes it.
func (c Circuit) OfficialDigest() string {
	return officialDigests[c.Kind][slices.Index(Sizes, c.Size)]
}

var officialDigests = map[Kind][5]string{
	PoRep: {
		"dc1ade9929ade1708238f155343044ac", "b687beb9adbd9dabe265a7e3620813e4", "065179da19fbe515507267677f02823e",
		"0c7b4aac1c40fdb7eb82bc355b41addf", "a89884252c04c298d0b3c81bfd884164",
	},
	Snap: {
		"eadad9784969890d30f2749708c79771", "abd80269054d391a734febdac0d2e687", "994c5b7d450ca9da348c910689f2dc7f",
		"3a6941983754737fde880d29c7094905", "80e366df2f1011953c2d01c7b7c9ee8e",
	},
	Window: {
		"0e0958009936b9d5e515ec97b8cb792d", "34d4feeacd9abf788d69ef1bb4d8fd00", "4dae975de4f011f101f5a2f86d1daaba",
		"0f8ec542485568fa3468c066e9fed82b", "59d2bf1857adc59a4f08fcf2afaa916b",
	},
	Winning: {
		"ffd79788d614d27919ae5bd2d94eacb6", "79ebb55f56fda427743e35053edad8fc", "bd2cd62f65c1ab84f19ca27e97b7c731",
		"fc02943678dd119e69e7fab8420e8819", "6d3789148fb6466d07ee1e24d6292fd6",
	},
}
