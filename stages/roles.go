package stages

import "github.com/provegraph/provegraph/stage"

// The roles of a proof's stages. Synthesis from a witness has the role
// [stage.Source], and verification has [stage.Check].
const (
	// RoleCalculate is for synthesis from an [InputFile], in place of a witness.
	RoleCalculate stage.Role = "calculate"

	RolePin      stage.Role = "pin"
	RoleUpload   stage.Role = "upload"
	RoleQuotient stage.Role = "quotient"
	RoleHSum     stage.Role = "h-sum"
	RoleSplit    stage.Role = "split"
	RoleTail     stage.Role = "tail"
	RoleAddSums  stage.Role = "add-sums"
	RoleAssemble stage.Role = "assemble"
)

// Reading is the capability of a first stage to take a command's argument as the path of a file, which the
// command then checks before it loads the key. Any other first stage gets the argument untouched, as a [WitnessFile].
type Reading string

// What the file holds.
const (
	ReadsWitness Reading = "reads a witness"
	ReadsInput   Reading = "reads a calculator's input"
)

func (r Reading) String() string { return string(r) }
