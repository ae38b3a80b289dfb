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
